#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/io.hpp"
#include "cli/process.hpp"
#include "report/table.hpp"
#include "simulator/simulator.hpp"
#include "support/error.hpp"
#include "support/number.hpp"

namespace tooltrace::cli {
namespace {

using simulator::kServers;

constexpr std::int64_t kLongestLatency = 600'000;
constexpr std::int64_t kLatencyForOverlap = 20;

struct SimulateFlags {
  std::string server;
  std::string listen = "127.0.0.1:8788";
  std::string script;
  std::string replay;
  std::vector<std::string> faults;
  std::vector<std::string> conditions;
  std::string rate = "1";
  std::int64_t seed = 0;
  std::int64_t latency = -1;
  std::string key_variable;
  bool lists_faults = false;
  bool markdown = false;
};

int list_faults(bool markdown) {
  report::Table table{{"fault", "boundary", "what happens"}};
  for (const simulator::FaultEntry& fault : simulator::fault_table())
    table.rows.push_back({markdown ? fmt::format("`{}`", fault.name) : std::string(fault.name),
                          std::string(fault.boundary), std::string(fault.description)});
  write_output(markdown ? table.own_markdown() : table.text(report::Terminal::of(STDOUT_FILENO)));
  return 0;
}

simulator::Model load_model(const std::string& path) {
  if (path.empty()) return {};
  const std::string script = read_text_file(path);
  try {
    return simulator::Model(script);
  } catch (const Error& failure) {
    throw Error(fmt::format("{}: {}", path, failure.what()));
  }
}

/// Sets `server`, if it is empty, to the one that was recorded.
std::shared_ptr<simulator::Playback> load_playback(const std::string& path, std::string& server) {
  auto playback = std::make_shared<simulator::Playback>();
  trace::Environment recorded;
  read_inputs({path}, [&](const trace::Line& line) {
    if (const auto* exchange = std::get_if<trace::Exchange>(&line)) {
      playback->add(*exchange);
    } else if (std::get<trace::Note>(line).kind == trace::Note::Kind::environment) {
      recorded.update(std::get<trace::Note>(line));
    }
  });
  if (playback->empty()) throw Error(fmt::format("{}: it holds no call to a model", path));
  if (server.empty()) server = simulator::persona_named(recorded.server) ? recorded.server : "deepseek";
  return playback;
}

simulator::FaultPlan plan_faults(const SimulateFlags& flags) {
  const double rate = parse_number<double>(flags.rate).value_or(-1);
  if (!(rate >= 0) || rate > 1) throw Error("--rate must be from 0 to 1, such as 0.3");
  if (flags.faults.empty() && (rate < 1 || !flags.conditions.empty())) throw Error("--rate and --when need a --fault");
  simulator::FaultPlan plan{.rate = rate, .seed = static_cast<std::uint64_t>(flags.seed)};
  for (const std::string& name : flags.faults) plan.faults.add(name);
  for (const std::string& word : flags.conditions) plan.condition.add(word);
  return plan;
}

int simulate(SimulateFlags& flags) {
  if (flags.lists_faults) return list_faults(flags.markdown);
  if (!flags.replay.empty() && (!flags.script.empty() || !flags.faults.empty()))
    throw Error("--replay serves the recording as it is, so it takes no --script or --fault");
  if (flags.latency > kLongestLatency) throw Error("--latency must be at most 600000 milliseconds");
  simulator::Options options{
      .listening = {.listen = flags.listen}, .model = load_model(flags.script), .plan = plan_faults(flags)};
  if (!flags.replay.empty()) options.playback = load_playback(flags.replay, flags.server);
  const std::optional<simulator::Persona> persona = simulator::persona_named(flags.server);
  if (!persona) throw Error(fmt::format("--server must be one of {}", fmt::join(kServers, ", ")));
  options.persona = *persona;
  if (flags.latency < 0) flags.latency = options.plan.condition.least_concurrency > 0 ? kLatencyForOverlap : 0;
  options.latency = std::chrono::milliseconds(flags.latency);
  if (!flags.key_variable.empty()) options.key = read_key(flags.key_variable);
  prepare_to_serve();
  StopSignals signals;
  const simulator::Simulator simulator(std::move(options));
  tell(fmt::format("listening on {} as a simulation of {}: no model runs here", simulator.url(), flags.server));
  signals.wait();
  return 0;
}

}  // namespace

Command simulate_command() {
  auto flags = std::make_shared<SimulateFlags>();
  return {.name = "simulate",
          .summary = "Stand in for a server, with no model behind it",
          .example = "tooltrace simulate --server vllm --fault leak --when stream --rate 0.3",
          .options = {{"--server", &flags->server, "NAME",
                       fmt::format("The server to imitate: {}", fmt::join(kServers, ", "))},
                      {"--listen", &flags->listen, "HOST:PORT", "Where to listen (default: 127.0.0.1:8788)", true},
                      {"--script", &flags->script, "FILE",
                       "The completions to give, as JSON: {cue: {tool results seen: completion}}"},
                      {"--replay", &flags->replay, "TRACE", "Serve the answers of this recording", true},
                      {"--fault", &flags->faults, "NAME", "A fault to put in the answers (repeatable)"},
                      {"--when", &flags->conditions, "CONDITION",
                       "Only for such requests: stream, whole, auto, required, thinking, no-thinking, context=TOKENS, "
                       "concurrency=N, tools=N"},
                      {"--rate", &flags->rate, "P", "Only for this share of them (default: 1)"},
                      {"--seed", &flags->seed, "N", "Decides which they are (default: 0)"},
                      {"--latency", &flags->latency, "MS",
                       "How long an answer takes (default: 0, or 20 with --when concurrency)"},
                      {"--require-key-env", &flags->key_variable, "NAME",
                       "Answer 401 unless a request has the key in this variable"},
                      {"--list-faults", &flags->lists_faults, "", "List the faults", true},
                      {"--markdown", &flags->markdown, "", "List them as a Markdown table", true}},
          .run = [flags] { return simulate(*flags); }};
}

}  // namespace tooltrace::cli
