// Mends a history that the server refuses on every request, however often the client sends it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "repair/plan.hpp"
#include "trace/line.hpp"

namespace tooltrace::repair {

/// Gives the new body, or nothing if it needs none of `mends`. What is done is counted in `repairs`.
std::optional<std::string> mend_stuck_history(std::string_view body, const Request& request, const Mends& mends,
                                              std::vector<trace::Repair>& repairs);

}  // namespace tooltrace::repair
