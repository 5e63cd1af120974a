#pragma once

#include <optional>

#include "conversation/request.hpp"
#include "diagnosis/finding.hpp"

namespace tooltrace::diagnosis {

/// The first place, in the order of the prompt, where `request` departs from the one before it. A server's prompt
/// cache ends there.
std::optional<Finding> check_cache(const Request& before, const Request& request);

}  // namespace tooltrace::diagnosis
