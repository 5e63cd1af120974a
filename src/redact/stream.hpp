// A secret may be split over a stream's events, and placeholders for single tokens could be decoded by their
// frequency. So the pieces of each text are joined, and the first event carries the replacement of the whole.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "redact/body.hpp"
#include "trace/line.hpp"

namespace tooltrace::redact {

/// Every event stays. `arrivals` keep their times, and get the sizes of the new events.
std::string redact_stream(std::string_view stream, std::vector<trace::Arrival>& arrivals, Bodies& bodies);

}  // namespace tooltrace::redact
