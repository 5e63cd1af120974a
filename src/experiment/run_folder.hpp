// The folder in which a probe or a matrix is kept: its result, and every exchange as a trace.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "json/write.hpp"
#include "trace/line.hpp"

namespace tooltrace::experiment {

inline constexpr std::string_view kRunFile = "run.json";
inline constexpr std::string_view kTraceFile = "trace.jsonl";

/// The members that every result starts with.
json::Object run_head(std::string_view type);

/// `lines` are added to the trace.
void write_run(const std::filesystem::path& folder, const std::string& result,
               const std::vector<trace::Line>& lines = {});

/// `path` is the folder or the result's file. Throws `Error` unless it is a run of this `type`.
std::string read_run(std::filesystem::path path, std::string_view type);

std::string trace_text(const std::vector<trace::Line>& lines);

}  // namespace tooltrace::experiment
