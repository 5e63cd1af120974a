#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "experiment/loop.hpp"
#include "report/verdict.hpp"
#include "simulator/simulator.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {
namespace {

struct Scene {
  std::string_view title;
  simulator::Persona server;
  std::string_view fault;
  bool drops_reasoning;
  std::string_view flag;
  repair::Mending mending;
};

constexpr auto kScenes = std::to_array<Scene>({
    {"A client drops the model's reasoning, and its second request gets a 400",
     simulator::Persona::deepseek,
     "",
     true,
     "--fix",
     {.fix = true}},
    {"The model leaves out a wrapper, and its call comes back as text",
     simulator::Persona::vllm,
     "missing-wrapper",
     false,
     "--recover-calls",
     {.recover_calls = true}},
});

experiment::LoopRun play(const Scene& scene, const std::string& url, repair::Mending mending) {
  const TemporaryFolder folder;
  experiment::Lab lab({.upstream = url, .store = folder.path() / "demo.db", .mending = mending, .captures_raw = true});
  return run_loop(lab, {Protocol::chat, lab.listed_model()}, experiment::tasks()[0], {}, [&scene](Message& turn) {
    if (scene.drops_reasoning) turn.reasoning = {};
  });
}

std::string requests_text(const experiment::LoopRun& run, const report::Terminal& terminal) {
  std::string text;
  for (std::size_t index = 0; index < run.trials.size(); ++index) {
    const experiment::Trial& trial = run.trials[index];
    const Message& turn = trial.answer.message;
    const std::string what = turn.calls.empty()
                                 ? std::string(trim(turn.text))
                                 : fmt::format("calls {} {}", turn.calls[0].name, turn.calls[0].arguments);
    text +=
        "  " +
        terminal.clip(trim(fmt::format("request {} → {} {}", index + 1, trial.status_and_error(), abridge(what, 80)))) +
        "\n";
  }
  return text;
}

int demo() {
  const report::Terminal terminal = report::Terminal::of(STDOUT_FILENO);
  write_output("This is a simulation: no model runs, and nothing leaves this machine or is kept.\n");
  bool is_as_told = true;
  for (const Scene& scene : kScenes) {
    simulator::Options options{.persona = scene.server, .listening = {.threads = 1}};
    if (!scene.fault.empty()) options.plan.faults.add(scene.fault);
    const simulator::Simulator server(std::move(options));
    experiment::LoopRun broken = play(scene, server.url(), {});
    broken.verdict.raw_advice.clear();
    const experiment::LoopRun mended = play(scene, server.url(), scene.mending);
    write_output(fmt::format("\n{}\n\n{}\n{}", terminal.paint(report::Ink::bold, fmt::format("── {}", scene.title)),
                             requests_text(broken, terminal),
                             report::verdict_text(broken.verdict, "the simulated loop", terminal)));
    write_output(fmt::format(
        "\n{}\n\n{}\n{}\n", terminal.paint(report::Ink::bold, fmt::format("── The same loop with {}", scene.flag)),
        requests_text(mended, terminal),
        terminal.paint(mended.works() ? report::Ink::green : report::Ink::red, mended.verdict.headline())));
    for (const diagnosis::Finding& finding : mended.verdict.findings)
      write_output(terminal.wrap("  ", finding.summary));
    is_as_told = is_as_told && !broken.works() && mended.works();
  }
  write_output(fmt::format("\nNow your own agent and server:\n  {} run --upstream http://127.0.0.1:8000 -- claude\n",
                           program_name()));
  return is_as_told ? 0 : 1;
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "Show two broken loops, their diagnosis and their repair, on the built-in simulator",
          .example = "tooltrace demo",
          .run = demo};
}

}  // namespace tooltrace::cli
