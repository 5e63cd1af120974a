#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "cli/io.hpp"
#include "cli/store_flag.hpp"
#include "diagnosis/diagnoser.hpp"
#include "report/verdict.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::cli {
namespace {

struct Flags {
  std::vector<std::string> inputs;
  StoreFlag store;
  bool json = false;
  bool all = false;
  bool expect_call = false;
};

/// Gives what was read, for the report.
std::string feed(diagnosis::Diagnoser& diagnoser, const Flags& flags) {
  const bool is_id = flags.inputs.size() == 1 && parse_id(flags.inputs[0]) && !std::filesystem::exists(flags.inputs[0]);
  if (flags.inputs.empty() || is_id) {
    store::Store store = flags.store.open();
    store::Reader reader(store);
    const store::EntryId id = choose_conversation(reader, is_id ? flags.inputs[0] : "");
    reader.read_conversation(id, [&](const trace::Line& line) { diagnoser.add(line); });
    return fmt::format("conversation {}", id);
  }
  for (const std::string& path : flags.inputs) {
    read_trace_file(path, [&](trace::Line line) {
      // A file from elsewhere may still hold its keys, and evidence quotes URLs and errors.
      if (auto* exchange = std::get_if<trace::Exchange>(&line))
        trace::remove_credentials(*exchange, exchange->was_accepted());
      diagnoser.add(line);
    });
  }
  return fmt::format("{}", fmt::join(flags.inputs, ", "));
}

int diagnose(const Flags& flags) {
  diagnosis::Diagnoser diagnoser({.expect_call = flags.expect_call});
  const std::string subject = feed(diagnoser, flags);
  const diagnosis::Verdict verdict = diagnoser.finish();
  if (verdict.exchanges == 0) {
    throw Error(
        fmt::format("{}: there is no exchange with /chat/completions, /messages or /responses to diagnose", subject));
  }
  write_output(flags.json ? report::verdict_json(verdict) + "\n"
                          : report::verdict_text(verdict, subject, report::Terminal::of(STDOUT_FILENO), flags.all));
  return verdict.exit_status();
}

}  // namespace

Command diagnose_command() {
  auto flags = std::make_shared<Flags>();
  return {.name = "diagnose",
          .summary = "Name the boundary that lost a call. Exits 0 if healthy, 1 if broken, 3 if inconclusive",
          .example = "tooltrace diagnose            # the latest conversation\n  tooltrace diagnose trace.jsonl --json",
          .options = {{"input", &flags->inputs, "FILE...|ID",
                       "Trace files (- for standard input), or a recorded conversation"},
                      flags->store.option(),
                      {"--json", &flags->json, "", "Print the verdict as JSON"},
                      {"--all", &flags->all, "", "Show every finding in full", true},
                      {"--expect-call", &flags->expect_call, "", "Count a trace without any call as a failure"}},
          .run = [flags] { return diagnose(*flags); }};
}

}  // namespace tooltrace::cli
