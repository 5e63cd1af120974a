#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/io.hpp"
#include "cli/subject.hpp"
#include "cli/target_flags.hpp"
#include "experiment/freezing.hpp"
#include "experiment/lab.hpp"
#include "report/trials.hpp"

namespace tooltrace::cli {
namespace {

using experiment::Trial;

constexpr std::int64_t kMostReplays = 1000;

struct ReplayFlags {
  std::vector<std::string> inputs;
  std::int64_t exchange = -1;
  std::string upstream;
  VariationFlags variation;
  TargetFlags target;
  repair::Mending mending;
  bool native = false;
  std::string dialect;
  std::int64_t repeats = 1;
  bool json = false;
};

std::vector<std::string> changes_of(const ReplayFlags& flags, const experiment::Variation& variation,
                                    bool is_elsewhere) {
  std::vector<std::string> changes = variation.described();
  if (flags.native) changes.emplace_back("--native");
  if (flags.mending.fix) changes.emplace_back("--fix");
  if (flags.mending.recover_calls) changes.emplace_back("--recover-calls");
  if (is_elsewhere) changes.emplace_back("another server");
  return changes;
}

std::string summary_of(const Trial& original, const std::vector<Trial>& replays) {
  std::map<std::string, std::size_t> outcomes;
  for (const Trial& trial : replays) {
    const std::string_view call = trial.answer.message.calls.empty() ? ", with no call" : ", and the call arrives";
    ++outcomes[experiment::outcome_of(trial.verdict).append(trial.is_healthy() ? call : "")];
  }
  std::string text = fmt::format("original: {}\n", experiment::outcome_of(original.verdict));
  for (const auto& [outcome, count] : outcomes) text += fmt::format("{} of {}:   {}\n", count, replays.size(), outcome);
  return text;
}

int replay(const ReplayFlags& flags) {
  if (flags.repeats < 1 || flags.repeats > kMostReplays) throw Error("--repeat must be from 1 to 1000");
  experiment::Variation variation = flags.variation.resolve();
  variation.model = flags.target.model();
  Subject subject(flags.inputs, flags.target.store());
  const experiment::Recording recording = subject.recording();
  const std::int64_t number = recording.choose(flags.exchange);
  Trial original = Trial::of(recording.exchange(number), recording.environment(number));
  refuse_placeholders(original.request.protocol, original.exchange.request);
  const diagnosis::Finding* const finding = recording.finding_at(number);
  const bool needs_context = finding != nullptr && !original.has(finding->code);
  if (needs_context) original.adopt(*finding);

  gateway::Options options = flags.target.resolve({TargetFlags::upstream_for(recording, number, flags.upstream)});
  options.mending = flags.mending;
  options.native = flags.native;
  if (!flags.dialect.empty()) options.dialect = &dsml::dialect_named(flags.dialect);
  experiment::Lab lab(options);
  lab.adopt_headers(original.exchange.request_headers);
  const servers::Identity identity = lab.identity();
  const std::string body =
      vary(flags.mending.fix ? recording.mended(number, experiment::habits_of(identity)) : original.exchange.request,
           original.request.protocol, variation, identity.server);
  std::vector<Trial> replays;
  while (std::ssize(replays) < flags.repeats) replays.push_back(lab.send(original.request.protocol, body));

  if (needs_context) {
    for (const diagnosis::Finding& found : recording.findings_in_place_of(number, replays[0].exchange)) {
      for (Trial& trial : replays) trial.adopt(found);
    }
  }

  const std::vector<std::string> changes = changes_of(
      flags, variation, !experiment::same_base_url(lab.base_url(), experiment::base_url_of(original.exchange)));
  const auto worst = std::ranges::max_element(replays, {}, [](const Trial& trial) {
    return std::pair(trial.verdict.health == diagnosis::Health::broken, !trial.is_healthy());
  });
  if (flags.json) {
    json::Array changed;
    for (const std::string& change : changes) changed.add(change);
    json::Array list;
    for (const Trial& trial : replays) list.add(report::trial_json(trial));
    json::Object object;
    object.add("exchange", number)
        .add("upstream", lab.base_url())
        .add("changed", changed)
        .add("original", report::trial_json(original));
    write_output(object.add("replays", list).text() + "\n");
  } else {
    const report::Terminal terminal = report::Terminal::of(STDOUT_FILENO);
    write_output(terminal.wrap(
        "", fmt::format("Exchange {} of {}, sent again to {}, with {}. No tool is run.", number, subject.name(),
                        lab.base_url(),
                        changes.empty() ? "nothing changed" : fmt::format("{}", fmt::join(changes, " and ")))));
    write_output(
        fmt::format("\n{}\n{}", report::trials_text(original, *worst, terminal), summary_of(original, replays)));
    if (variation.stream == original.request.stream) write_output("The original had that setting of --stream too.\n");
    if (finding != nullptr && finding->boundaries.front() == diagnosis::Boundary::harness)
      write_output("No agent takes part in a replay, so it says nothing of the harness.\n");
  }
  return worst->verdict.exit_status();
}

}  // namespace

Command replay_command() {
  auto flags = std::make_shared<ReplayFlags>();
  const std::vector<Option> own = {
      {"--upstream", &flags->upstream, "URL", "Send it here (default: where it was recorded; a file has no default)",
       true},
      {"--native", &flags->native, "", "Render and parse here, and use only the server's plain completion endpoint",
       true},
      dialect_option(flags->dialect),
      {"--fix", &flags->mending.fix, "", "Mend it as the gateway would, with the trace's own reasoning", true},
      {"--recover-calls", &flags->mending.recover_calls, "", "Turn complete DSML in the answer's text into calls",
       true},
      flags->target.model_option(),
      {"--repeat", &flags->repeats, "N", "How many times (default: 1)", true},
      {"--json", &flags->json, "", "Print JSON"}};
  return {.name = "replay",
          .summary = "Send a recorded request again with one thing changed. Exits as diagnose would for the replay",
          .example = "tooltrace replay 12 --stream off --repeat 5",
          .options = joined(
              {{"input", &flags->inputs, "ID|FILE...", "A recorded conversation (default: the latest), or files"},
               {"--exchange", &flags->exchange, "N", "Which request (default: the one that failed)", true}},
              flags->variation.options(), own, flags->target.options()),
          .run = [flags] { return replay(*flags); }};
}

}  // namespace tooltrace::cli
