#include <fmt/core.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/common_flags.hpp"
#include "cli/io.hpp"
#include "cli/subject.hpp"
#include "diagnosis/diagnoser.hpp"
#include "report/verdict.hpp"
#include "servers/profile.hpp"

namespace tooltrace::cli {
namespace {

struct DiagnoseFlags {
  std::vector<std::string> inputs;
  StoreFlag store;
  std::string server;
  bool json = false;
  bool all = false;
  bool expect_call = false;
};

int diagnose(const DiagnoseFlags& flags) {
  diagnosis::Diagnoser diagnoser({.expect_call = flags.expect_call});
  require_known_server(flags.server);
  Subject subject(flags.inputs, flags.store, flags.server);
  subject.read([&](const trace::Line& line) { diagnoser.add(line); });
  diagnosis::Verdict verdict = diagnoser.finish();
  if (verdict.exchanges == 0) {
    throw Error(fmt::format("{}: there is no exchange with /chat/completions, /messages or /responses to diagnose",
                            subject.name()));
  }
  subject.add_commands(verdict);
  write_output(flags.json
                   ? report::verdict_json(verdict) + "\n"
                   : report::verdict_text(verdict, subject.name(), report::Terminal::of(STDOUT_FILENO), flags.all));
  return verdict.exit_status();
}

}  // namespace

Command diagnose_command() {
  auto flags = std::make_shared<DiagnoseFlags>();
  return {
      .name = "diagnose",
      .summary = "Name the boundary that lost a call. Exits 0 if healthy, 1 if broken, 3 if inconclusive",
      .example =
          "tooltrace diagnose            # the latest conversation\n  tooltrace diagnose session.har --json\n  "
          "tooltrace diagnose request.json --server deepseek",
      .options = {{"input", &flags->inputs, "FILE...|ID",
                   "Files or a folder (- for standard input): a trace, HAR, curl, HTTP, bodies, a stream, a log. Or a "
                   "recorded conversation"},
                  {"--server", &flags->server, "NAME",
                   fmt::format("Whose contract and known faults apply: {}", servers::kNames)},
                  flags->store.option(),
                  {"--json", &flags->json, "", "Print the verdict as JSON"},
                  {"--all", &flags->all, "", "Show every finding in full", true},
                  {"--expect-call", &flags->expect_call, "", "Count a trace without any call as a failure"}},
      .run = [flags] { return diagnose(*flags); }};
}

}  // namespace tooltrace::cli
