#pragma once

#include "diagnosis/finding.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

/// Flags that tool calls need and the stated ones lack, and flags that are newer than the server's version.
Findings check_launch_flags(const trace::Environment& environment);

}  // namespace tooltrace::diagnosis
