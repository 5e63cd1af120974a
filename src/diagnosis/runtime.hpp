// Did the server give a whole answer, and did it show the model the right prompt?
#pragma once

#include <optional>

#include "diagnosis/finding.hpp"
#include "diagnosis/scene.hpp"

namespace tooltrace::diagnosis {

/// Why the answer to a request that was not refused is missing or incomplete, if it is.
std::optional<Finding> check_delivery(const Scene& scene);

/// A long silence inside a stream.
std::optional<Finding> check_pace(const trace::Exchange& exchange);

/// The first thing that the rendered prompt lost. A difference in bytes from DeepSeek's encoder is no fault.
std::optional<Finding> check_prompt(const Scene& scene);

}  // namespace tooltrace::diagnosis
