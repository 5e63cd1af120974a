#pragma once

#include <string_view>

#include "diagnosis/finding.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

/// Flags that tool calls need and the stated ones lack, and flags that are newer than the server's version.
/// `asked_model` is the name in a request, which counts if the environment does not tell the model.
Findings check_launch_flags(const trace::Environment& environment, std::string_view asked_model = "");

}  // namespace tooltrace::diagnosis
