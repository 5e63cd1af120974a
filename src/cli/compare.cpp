#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cli/io.hpp"
#include "cli/output_flags.hpp"
#include "cli/target_flags.hpp"
#include "experiment/matrix.hpp"
#include "experiment/run_folder.hpp"
#include "report/comparison.hpp"

namespace tooltrace::cli {
namespace {

namespace fs = std::filesystem;

struct CompareFlags {
  std::vector<std::string> runs;
  FormatFlag format{{"table", "json", "markdown"}};
};

/// `is_other` takes the server of that run's `--against`.
experiment::Side side_of(const std::string& path, bool is_other) {
  const std::string text = experiment::read_run(path, "matrix");
  const json::Document run(text);
  const json::Value server = run["servers"].at(is_other ? 1 : 0);
  if (!server.exists()) throw Error("name two runs, or one that had --against");
  // A copy of the result says where the trials are.
  fs::path folder = fs::is_directory(path) ? fs::path(path) : fs::path(path).parent_path();
  if (!fs::is_directory(path) && fs::path(path).filename() != experiment::kRunFile) folder = run["folder"].string();
  experiment::Side side{server["base_url"].string(), std::string(server["conditions"].raw()),
                        run["context_tokens"].integer().value_or(0)};
  for (experiment::Outcome& outcome : experiment::read_outcomes(folder)) {
    if (contains(outcome.cell, "against") != is_other || contains(outcome.cell, "agent")) continue;
    replace_all(outcome.cell, "+against", "");
    if (outcome.cell == "against") outcome.cell = "baseline";
    side.outcomes.push_back(std::move(outcome));
  }
  if (side.outcomes.empty())
    throw Error(fmt::format("{}: the run has no trials in {}", path, (folder / experiment::kTrialsFile).string()));
  return side;
}

int compare(const CompareFlags& flags) {
  if (flags.runs.empty() || flags.runs.size() > 2) throw Error("name two folders that tooltrace matrix wrote");
  const std::string format = flags.format.resolve();
  const experiment::Side first = side_of(flags.runs[0], false);
  const experiment::Side second = side_of(flags.runs.back(), flags.runs.size() == 1);
  const experiment::Comparison comparison = experiment::compare(first, second);
  if (format == "table") write_output(fmt::format("A: {}\nB: {}\n\n", visible(first.name), visible(second.name)));
  write_output(format == "json" ? report::comparison_json(comparison) + "\n"
                                : report::comparison_text(comparison, format, report::Terminal::of(STDOUT_FILENO)));
  return comparison.first_difference == "none" ? 0 : 1;
}

}  // namespace

Command compare_command() {
  auto flags = std::make_shared<CompareFlags>();
  return {
      .name = "compare",
      .summary = "Set two matrix runs against each other, raw with raw and parsed with parsed. Exits 1 if they differ",
      .example = "tooltrace compare run-a run-b",
      .options = joined({{"run", &flags->runs, "A B", "The folders of two runs, or of one that had --against"}},
                        flags->format.options()),
      .run = [flags] { return compare(*flags); }};
}

}  // namespace tooltrace::cli
