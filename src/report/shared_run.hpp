// The summary of a probe, a matrix or a frozen pair, as it is shared.
#pragma once

#include <string>

#include "redact/redactor.hpp"

namespace tooltrace::report {

/// Only what tooltrace itself worked out stays. Give the redactor the run's lines first.
std::string redact_run_summary(json::Value summary, redact::Redactor& redactor);
std::string run_markdown(json::Value summary);

}  // namespace tooltrace::report
