#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/io.hpp"
#include "cli/subject.hpp"
#include "experiment/run_summary.hpp"
#include "report/bundle.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {
namespace {

struct BundleFlags {
  std::vector<std::string> inputs;
  StoreFlag store;
  std::string output;
  std::string server;
  std::vector<std::string> keep;
  std::vector<std::string> environment;
};

int bundle(const BundleFlags& flags) {
  if (flags.output.empty()) throw Error("name the folder to write with --output DIR");
  require_known_server(flags.server);
  const redact::Kinds kept = redact::kinds_named(flags.keep);
  const std::vector<trace::Note> stated = read_environment(flags.environment);
  const bool is_run = flags.inputs.size() == 1 && experiment::is_run_folder(flags.inputs[0]);
  if (is_run && !flags.server.empty()) throw Error("a run has recorded its servers, so leave out --server");
  const auto read_lines = [&](const std::function<void(trace::Line)>& on_line) {
    if (is_run) {
      experiment::read_run_lines(flags.inputs[0], on_line);
    } else {
      Subject(flags.inputs, flags.store, flags.server).read(on_line);
    }
    std::ranges::for_each(stated, on_line);
  };
  const report::Bundle made =
      report::make_bundle({read_lines, is_run ? experiment::read_run_summary(flags.inputs[0]) : ""}, kept);

  claim_folder(flags.output);
  for (const auto& [name, text] : made.files) write_private_file(std::filesystem::path(flags.output) / name, text);
  write_output(
      fmt::format("Wrote issue.md, trace.jsonl and report.html to {}: {}.\n{}\n", visible(flags.output), made.headline,
                  kept == 0 ? "Only structure, tool names and the set-up are in them. Read issue.md before you post it."
                            : fmt::format("NOT REDACTED: {}. Read all three before you post them.",
                                          fmt::join(redact::names_of(kept), ", "))));
  if (made.mismatch.empty()) return 0;
  tell(made.mismatch + " If that text may be shared, add --keep with its kind");
  return 1;
}

}  // namespace

Command bundle_command() {
  auto flags = std::make_shared<BundleFlags>();
  return {.name = "bundle",
          .summary = "Write a redacted report for an issue. Exits 1 if redaction changed the verdict",
          .example =
              "tooltrace bundle --output report        # the latest conversation\n  tooltrace bundle session.har "
              "--output with-errors --keep errors",
          .options = {{"input", &flags->inputs, "FILE...|RUN|ID",
                       "What diagnose reads, or the folder of a probe, a matrix or a frozen pair"},
                      {"--output", &flags->output, "DIR", "The folder to write", true},
                      {"--keep", &flags->keep, "KIND",
                       "Do not redact: prompts, reasoning, answers, arguments, results, errors or setup (repeatable)",
                       true},
                      environment_option(flags->environment),
                      {"--server", &flags->server, "NAME", "What the server is, if the trace does not say"},
                      flags->store.option()},
          .run = [flags] { return bundle(*flags); }};
}

}  // namespace tooltrace::cli
