// The folder of a probe, a matrix or a frozen pair, as it is shown and shared.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "redact/redactor.hpp"

namespace tooltrace::report {

bool is_run_folder(const std::filesystem::path& path);

/// Its result as one JSON object, with the requests of any frozen pair and the result of checking them. Throws `Error`.
std::string read_run_summary(const std::filesystem::path& folder);
void read_run_lines(const std::filesystem::path& folder, const std::function<void(trace::Line)>& on_line);

/// Only what tooltrace itself worked out stays. Give the redactor the run's lines first.
std::string redact_run_summary(json::Value summary, redact::Redactor& redactor);
std::string run_markdown(json::Value summary);

}  // namespace tooltrace::report
