#pragma once

#include <string>
#include <string_view>

#include "diagnosis/verdict.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

/// Fits a screen, unless `in_full` asks for the evidence of every finding. `subject` says what was diagnosed.
std::string verdict_text(const diagnosis::Verdict& verdict, std::string_view subject, const Terminal& terminal,
                         bool in_full = false);

/// The public shape, on one line.
std::string verdict_json(const diagnosis::Verdict& verdict);

}  // namespace tooltrace::report
