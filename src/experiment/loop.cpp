#include "experiment/loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "conversation/call_check.hpp"
#include "diagnosis/diagnoser.hpp"
#include "protocol/request_writer.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

/// Enough to see a call that is repeated for ever.
constexpr std::size_t kMostTurns = 6;

constexpr auto kTasks = std::to_array<Task>({
    {"single", R"({"name": "alpha.txt"})"},
    {"consecutive", "", 2},
    {"parallel", "{\"name\": \"left.txt\"}\n{\"name\": \"right.txt\"}"},
    {"typed", R"({"name": "typed.txt", "limit": 3, "exact": true, "tags": ["a", "b"]})"},
    {"non-ASCII", R"({"name": "메모 café.txt"})"},
    {"white space", R"({"name": "  padded.txt\n"})"},
});

std::string shortfall_of(const Task& task, const std::vector<Trial>& trials) {
  const std::vector<Call>& calls = trials.front().answer.message.calls;
  const Message& last = trials.back().answer.message;
  if (!last.calls.empty()) return fmt::format("the model was still calling after {} turns", trials.size());
  if (trials.size() <= task.turns_with_calls)
    return fmt::format("the model answered after {} of {} calls", trials.size() - 1, task.turns_with_calls);
  if (task.arguments.empty()) return "";
  const std::vector<std::string_view> asked = split(task.arguments, '\n');
  if (calls.size() < asked.size())
    return fmt::format("{} were asked for in one turn, and {} came", counted(asked.size(), "call"), calls.size());
  for (const std::string_view arguments : asked) {
    const json::Document wanted(arguments);
    const auto has_them = [&](const Call& call) {
      const json::Document got(call.json());
      return std::ranges::all_of(wanted.root().members(),
                                 [&](json::Member each) { return json::same(each.value, got[each.key.string()]); });
    };
    if (std::ranges::none_of(calls, has_them))
      return fmt::format("{} was asked for, and {} came", arguments, abridge(calls[0].arguments, 100));
  }
  return "";
}

}  // namespace

Message Task::prompt() const {
  Message message{.role = Role::user, .content = Presence::present};
  if (arguments.empty()) {
    message.text =
        "Read the note index.txt with read_note. It names one other note. Read that one too, then tell me what it "
        "says.";
  } else {
    message.text = fmt::format(
        "Call read_note {}, with exactly these arguments, white space included:\n{}\nThen tell me what you read.",
        contains(arguments, "\n") ? "twice in one turn, in parallel" : "once", arguments);
  }
  return message;
}

std::span<const Task> tasks() { return kTasks; }

std::string note_tool(Protocol protocol) {
  return protocol::write_tool(
      protocol, kNoteTool, "Read a note.",
      R"({"type":"object","properties":{"name":{"type":"string"},"limit":{"type":"integer"},"exact":{"type":"boolean"},)"
      R"("tags":{"type":"array","items":{"type":"string"}}},"required":["name"]})");
}

std::string Manner::body(std::span<const Message> history, const Variation& variation) const {
  return vary(protocol::write_request(protocol, model, history, note_tool(protocol)), protocol, variation, switch_of);
}

Message results_for(const Task& task, const Message& turn, std::size_t number) {
  Message message{.role = Role::tool};
  for (const Call& call : turn.calls)
    message.results.push_back(
        {call.id, number + 1 < task.turns_with_calls ? "The other note is second.txt." : "The port is 8080."});
  return message;
}

std::string LoopRun::outcome() const {
  if (const diagnosis::Finding* cause = verdict.cause())
    return fmt::format("{}: {}", outcome_of(verdict), cause->summary);
  return shortfall.empty() ? "works" : shortfall;
}

LoopRun run_loop(Lab& lab, const Manner& manner, const Task& task, const Variation& variation,
                 const std::function<void(Message&)>& on_turn) {
  LoopRun run{&task, variation};
  diagnosis::Diagnoser diagnoser({.expect_call = true});
  std::vector<Message> history = {task.prompt()};
  for (Variation settings = variation; run.trials.size() < kMostTurns; settings.tool_choice.clear()) {
    const Trial& trial = run.trials.emplace_back(lab.send(manner.protocol, manner.body(history, settings)));
    diagnoser.add(lab.environment());
    diagnoser.add(trace::Line(trial.exchange));
    if (!trial.is_healthy() || trial.answer.message.calls.empty()) break;
    history.push_back(trial.answer.message);
    if (on_turn) on_turn(history.back());
    history.push_back(results_for(task, trial.answer.message, run.trials.size() - 1));
  }
  run.verdict = diagnoser.finish();
  if (run.verdict.cause() == nullptr) run.shortfall = shortfall_of(task, run.trials);
  return run;
}

}  // namespace tooltrace::experiment
