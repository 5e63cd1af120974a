// Reads the folder of a probe, a matrix or a frozen pair, whichever it is.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "trace/line.hpp"

namespace tooltrace::experiment {

bool is_run_folder(const std::filesystem::path& path);

/// Its result as one JSON object, with the requests of any frozen pair and the result of checking them. Throws `Error`.
std::string read_run_summary(const std::filesystem::path& folder);
void read_run_lines(const std::filesystem::path& folder, const std::function<void(trace::Line)>& on_line);

}  // namespace tooltrace::experiment
