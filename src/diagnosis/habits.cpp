#include "diagnosis/habits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "conversation/call_check.hpp"
#include "dsml/written.hpp"
#include "servers/contract.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

std::optional<Finding> check_field(const Scene& scene, const Message& turn) {
  const Reasoning& reasoning = turn.reasoning;
  const trace::Environment& environment = scene.environment;
  if (scene.exchange.prompt || reasoning.text.empty() || reasoning.is_doubled || scene.exchange.forwarded_request ||
      !servers::is_known_to_ignore({environment.server, environment.server_version}, reasoning.field)) {
    return std::nullopt;
  }
  return warning(Code::reasoning_unread, Boundary::history,
                 fmt::format("The reasoning goes back as {}, which {} is known not to read.", name_of(reasoning.field),
                             trim(environment.server + " " + environment.server_version)))
      .show(std::string(name_of(reasoning.field)), reasoning.text)
      .mendable_with(kFix);
}

/// For a turn whose original is not in the trace.
void check_unseen_turn(const Scene& scene, const Message& turn, Findings& findings) {
  if (turn.reasoning.is_doubled) {
    findings.push_back(
        warning(Code::reasoning_renamed, Boundary::history, "The last turn's reasoning went back under two names.")
            .show("reasoning", turn.reasoning.text)
            .mendable_with(kFix));
  }
  for (const Call& call : turn.calls) {
    if (call.custom || !is_wrapped_twice(call, *scene.request.tools)) continue;
    findings.push_back(
        warning(Code::replay_wrapped, Boundary::history,
                fmt::format("The history has the arguments of {} wrapped twice, which the model will copy.",
                            named(call.name)))
            .show("arguments", call.arguments));
  }
  const dsml::Written leaked =
      turn.calls.empty() ? dsml::read_leaked(turn.reasoning.text, turn.text, *scene.request.tools) : dsml::Written{};
  if (!leaked.empty()) {
    findings.push_back(
        warning(Code::markup_replayed, Boundary::history,
                "The last turn has a call's markup as text, and no call. It was lost before this trace began.")
            .show("turn", leaked.blocks.front().span.in(leaked.text)));
  }
}

const std::optional<std::string>& objection_to_tools(const Scene& scene, ToolObjections& known) {
  const Hash key = hash(scene.request.tools->text(), hash(scene.exchange.url, scene.request.parameters));
  if (const std::optional<std::string>* const objection = known.find(key)) return *objection;
  return known.put(key, servers::hosted_objection_to_tools(scene.request, contains(scene.exchange.url, "/beta/")));
}

}  // namespace

Findings check_request_habits(const Scene& scene, const Past& past, ToolObjections& objections) {
  Findings findings;
  if (past.replay != nullptr) {
    if (std::optional<Finding> unread = check_field(scene, *past.replay)) findings.push_back(std::move(*unread));
    if (past.parent == nullptr) check_unseen_turn(scene, *past.replay, findings);
  }
  const bool tools_are_new = past.parent == nullptr || past.parent->parameters != scene.request.parameters;
  if (scene.environment.server != "deepseek" || !tools_are_new || scene.exchange.forwarded_request) return findings;
  // Tools that are only assumed have no shape that a server would read.
  if (scene.exchange.lacks.request || scene.exchange.lacks.tools) return findings;
  if (const std::optional<std::string>& objection = objection_to_tools(scene, objections)) {
    findings.push_back(
        warning(
            Code::known_refusal, Boundary::request,
            "The request was not refused here, but hosted DeepSeek is known to refuse its tools or its tool_choice.")
            .show("contract", *objection));
  }
  return findings;
}

Findings check_answer_habits(const Scene& scene) {
  Findings findings;
  const std::vector<Call>& calls = scene.answer.message.calls;
  const auto is_excluded = [&scene](const Call& call) {
    return scene.request.tool_choice == ToolChoice::none ||
           !is_among(scene.request.only_tools(), scene.request.tools->find(call.name, call.name_space));
  };
  if (const auto excluded = std::ranges::find_if(calls, is_excluded); excluded != calls.end()) {
    findings.push_back(
        warning(Code::choice_ignored, Boundary::runtime,
                fmt::format("The server returned a call of {}, which tool_choice rules out.", named(excluded->name)))
            .show("arguments", excluded->arguments));
  }
  const auto has_two_ids = [](const Call& call) { return !call.streamed_id.empty(); };
  if (const auto changed = std::ranges::find_if(calls, has_two_ids); changed != calls.end()) {
    findings.push_back(warning(Code::id_changed, Boundary::parser,
                               fmt::format("The server gave the call of {} another id in the stream's last event.",
                                           named(changed->name)))
                           .contrast("streamed id", changed->streamed_id, "final id", changed->id));
  }
  std::unordered_set<std::string_view> ids;
  const auto report = [&findings](const std::string& id) {
    findings.push_back(warning(Code::id_reissued, Boundary::parser,
                               "The server gave a call an id that another call of this conversation has.")
                           .show("call id", id));
    return findings;
  };
  for (const Call& call : calls) {
    if (!call.id.empty() && !ids.insert(call.id).second) return report(call.id);
  }
  for (std::size_t index = ids.empty() ? 0 : scene.request.history.size(); index-- > 0;) {
    for (const Call& earlier : scene.request.history[index]->calls) {
      if (ids.contains(earlier.id)) return report(earlier.id);
    }
  }
  return findings;
}

}  // namespace tooltrace::diagnosis
