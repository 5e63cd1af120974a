#include "experiment/run_summary.hpp"

#include <fstream>
#include <string_view>

#include "experiment/pair.hpp"
#include "experiment/run_folder.hpp"
#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "support/files.hpp"
#include "trace/format.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::experiment {
namespace {

namespace fs = std::filesystem;
using json::Value;

void copy_members(Value from, std::initializer_list<std::string_view> keys, json::Object& to) {
  for (const std::string_view key : keys) {
    if (from[key].exists()) to.add(key, json::Raw{from[key].raw()});
  }
}

json::Object pairs_json(const Frozen& frozen) {
  json::Array targets;
  for (const Pair& pair : frozen.pairs) {
    json::Object target;
    target.add("server", pair.server)
        .add("base_url", pair.base_url)
        .add("protocol", protocol::wire_of(pair.protocol).name);
    if (pair.status) target.add("status", *pair.status);
    targets.add(target.add_filled("error", pair.error).add("failing", pair.failing).add("passing", pair.passing));
  }
  return json::Object()
      .add("cause", describe(frozen.cause).code)
      .add("difference", frozen.difference)
      .add("targets", targets);
}

}  // namespace

bool is_run_folder(const fs::path& path) {
  return fs::is_regular_file(path / kRunFile) || fs::is_regular_file(path / kFrozenManifest);
}

std::string read_run_summary(const fs::path& folder) {
  json::Object summary;
  if (fs::exists(folder / kRunFile)) {
    const std::string unchecked = read_whole_file(folder / kRunFile);
    const json::Document head(unchecked);
    const std::string text = read_run(folder, head["type"].is("matrix") ? "matrix" : "probe");
    const json::Document run(text);
    copy_members(
        run.root(),
        {"type", "time", "result", "columns", "checklist", "implicated", "cells", "effects", "conclusions", "finished"},
        summary);
  } else {
    summary.add("type", "repro");
  }
  if (fs::exists(folder / kFrozenManifest)) summary.add("frozen", pairs_json(read_frozen(folder)));
  if (fs::exists(folder / kCheckFile)) {
    const std::string text = read_run(folder / kCheckFile, "check");
    const json::Document check(text);
    json::Object checked;
    copy_members(check.root(), {"time", "result", "columns", "checklist"}, checked);
    summary.add("checked", checked);
  }
  return summary.take();
}

void read_run_lines(const fs::path& folder, const std::function<void(trace::Line)>& on_line) {
  for (const std::string_view name : {kTraceFile, kCheckTraceFile}) {
    std::ifstream file(folder / name, std::ios::binary);
    if (!file) continue;
    trace::read_json_lines(
        file, (folder / name).string(), [&](Value line) { on_line(trace::read_line(line)); },
        [](const std::string&) {});
  }
}

}  // namespace tooltrace::experiment
