#pragma once

#include <string>
#include <string_view>

#include "experiment/comparison.hpp"
#include "json/write.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

/// `format` is table, markdown or csv.
std::string matrix_text(const experiment::Tally& tally, std::string_view format, const Terminal& terminal);
/// Adds `implicated`, `cells`, `effects` and `conclusions`.
void add_matrix(json::Object& object, const experiment::Tally& tally);

/// `format` is table or markdown.
std::string comparison_text(const experiment::Comparison& comparison, std::string_view format,
                            const Terminal& terminal);
std::string comparison_json(const experiment::Comparison& comparison);

}  // namespace tooltrace::report
