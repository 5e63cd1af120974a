#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "agents/event_reader.hpp"
#include "cli/io.hpp"
#include "cli/store_flag.hpp"
#include "diagnosis/diagnoser.hpp"
#include "report/verdict.hpp"
#include "trace/credentials.hpp"
#include "trace/format.hpp"

namespace tooltrace::cli {
namespace {

struct Flags {
  std::vector<std::string> inputs;
  StoreFlag store;
  bool json = false;
  bool all = false;
  bool expect_call = false;
};

void read_file(const std::string& path, diagnosis::Diagnoser& diagnoser, std::vector<trace::Note>& afterwards) {
  agents::EventReader events;
  bool is_understood = false;
  read_json_file(path, [&](json::Value value) {
    if (!value["request"].exists() && events.take(value)) {
      is_understood = true;
      return;
    }
    trace::Line line = trace::read_line(value);
    auto* const exchange = std::get_if<trace::Exchange>(&line);
    // A file from elsewhere may still hold its keys, and evidence quotes URLs and errors.
    if (exchange != nullptr) trace::remove_credentials(*exchange, exchange->was_accepted());
    is_understood |= exchange != nullptr || std::get<trace::Note>(line).kind != trace::Note::Kind::unknown;
    diagnoser.add(line);
  });
  if (!is_understood) tell(fmt::format("warning: {}: it holds neither a trace nor the events of a known agent", path));
  std::ranges::move(events.notes(), std::back_inserter(afterwards));
}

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
  std::vector<trace::Note> afterwards;
  for (const std::string& path : flags.inputs) read_file(path, diagnoser, afterwards);
  // An agent's own events are matched with the calls once all are known, so the files may come in any order.
  std::ranges::stable_partition(afterwards, [](const trace::Note& note) { return note != trace::Note::end(); });
  for (const trace::Note& note : afterwards) diagnoser.add(note);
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
                       "Trace files and an agent's own events (- for standard input), or a recorded conversation"},
                      flags->store.option(),
                      {"--json", &flags->json, "", "Print the verdict as JSON"},
                      {"--all", &flags->all, "", "Show every finding in full", true},
                      {"--expect-call", &flags->expect_call, "", "Count a trace without any call as a failure"}},
          .run = [flags] { return diagnose(*flags); }};
}

}  // namespace tooltrace::cli
