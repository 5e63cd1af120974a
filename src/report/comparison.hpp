#pragma once

#include <string>
#include <string_view>

#include "experiment/comparison.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

/// `format` is table or markdown.
std::string comparison_text(const experiment::Comparison& comparison, std::string_view format,
                            const Terminal& terminal);
std::string comparison_json(const experiment::Comparison& comparison);

}  // namespace tooltrace::report
