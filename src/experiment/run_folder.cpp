#include "experiment/run_folder.hpp"

#include <fmt/core.h>

#include "json/value.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "trace/format.hpp"

namespace tooltrace::experiment {
namespace {

constexpr int kFormat = 1;

}  // namespace

json::Object run_head(std::string_view type) {
  return json::Object().add("type", type).add("format", kFormat).add("time", format_time(now()));
}

std::string trace_text(const std::vector<trace::Line>& lines) {
  std::string text;
  for (const trace::Line& line : lines) text.append(trace::write_line(line)) += '\n';
  return text;
}

void write_run(const std::filesystem::path& folder, const std::string& result, const std::vector<trace::Line>& lines) {
  append_to_private_file(folder / kTraceFile, trace_text(lines));
  write_private_file(folder / kRunFile, result + "\n");
}

std::string read_run(std::filesystem::path path, std::string_view type) {
  if (std::filesystem::is_directory(path)) path /= kRunFile;
  if (!std::filesystem::exists(path))
    throw Error(fmt::format("there is no run at {}. tooltrace {} --output makes one", path.string(), type));
  std::string text = read_whole_file(path);
  const json::Document run(text);
  if (!run["type"].is(type))
    throw Error(fmt::format("{} is not the result of tooltrace {}{}", path.string(), type,
                            run["type"].is("probe") ? ". It is a probe, which probe --baseline compares" : ""));
  if (run["format"].integer() != kFormat)
    throw Error(fmt::format("{} was written by a later tooltrace. Upgrade", path.string()));
  return text;
}

}  // namespace tooltrace::experiment
