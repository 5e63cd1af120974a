// A fault that the gateway mended lost no call, but it is still a fault, and the user may want to report it.
#pragma once

#include <vector>

#include "diagnosis/finding.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

/// Marks the findings that the exchange's repairs dealt with, and adds one for each repair that none stands for.
void account_for_repairs(const trace::Exchange& exchange, Findings& findings);

}  // namespace tooltrace::diagnosis
