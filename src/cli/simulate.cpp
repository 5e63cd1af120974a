#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "cli/process.hpp"
#include "simulator/simulator.hpp"
#include "support/error.hpp"

namespace tooltrace::cli {
namespace {

using simulator::kFaultNames;
using simulator::kServers;

struct Flags {
  std::string server;
  std::string listen = "127.0.0.1:8788";
  std::string script;
  std::string fault;
};

std::string fault_list() { return fmt::format("{}", fmt::join(kFaultNames.begin() + 1, kFaultNames.end(), ", ")); }

simulator::Model load_model(const std::string& path) {
  if (path.empty()) return {};
  const std::string script = read_text_file(path);
  try {
    return simulator::Model(script);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", path, failure.what()));
  }
}

int simulate(const Flags& flags) {
  if (std::ranges::count(kServers, flags.server) == 0)
    throw Error(fmt::format("--server must be one of {}", fmt::join(kServers, ", ")));
  const auto* const fault = std::ranges::find(kFaultNames, flags.fault);
  if (fault == kFaultNames.end()) throw Error("--fault must be one of " + fault_list());
  prepare_to_serve();
  StopSignals signals;
  const simulator::Simulator simulator({flags.server,
                                        {.listen = flags.listen},
                                        load_model(flags.script),
                                        static_cast<simulator::Fault>(fault - kFaultNames.begin())});
  tell(fmt::format("listening on {} as a simulation of {}: no model runs here", simulator.url(), flags.server));
  signals.wait();
  return 0;
}

}  // namespace

Command simulate_command() {
  auto flags = std::make_shared<Flags>();
  return {.name = "simulate",
          .summary = "Stand in for a server, with no model behind it",
          .example = "tooltrace simulate --server deepseek --fault missing-wrapper",
          .options = {{"--server", &flags->server, "NAME",
                       fmt::format("The server to imitate: {}", fmt::join(kServers, ", "))},
                      {"--listen", &flags->listen, "HOST:PORT", "Where to listen (default: 127.0.0.1:8788)", true},
                      {"--script", &flags->script, "FILE",
                       "The completions to give, as JSON: {cue: {tool results seen: completion}}"},
                      {"--fault", &flags->fault, "NAME", "A fault to put in every answer: " + fault_list()}},
          .run = [flags] { return simulate(*flags); }};
}

}  // namespace tooltrace::cli
