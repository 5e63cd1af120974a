#pragma once

#include <string>
#include <string_view>

#include "experiment/tally.hpp"
#include "json/write.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

/// `format` is table, markdown or csv.
std::string matrix_text(const experiment::Tally& tally, std::string_view format, const Terminal& terminal);
/// Adds `implicated`, `cells`, `effects` and `conclusions`.
void add_matrix(json::Object& object, const experiment::Tally& tally);

}  // namespace tooltrace::report
