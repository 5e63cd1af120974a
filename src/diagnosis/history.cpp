#include "diagnosis/history.hpp"

#include <fmt/core.h>

#include <utility>

#include "conversation/call_check.hpp"
#include "conversation/pairing.hpp"
#include "diagnosis/harness.hpp"
#include "json/string.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

/// Enough of a result to recognise a refusal and to quote it.
constexpr std::size_t kKeptBytes = 600;
constexpr std::size_t kQuotedBytes = 90;

std::string shown(Presence presence, std::string_view text) {
  if (presence == Presence::present) return json::quote(abridge(text, kQuotedBytes));
  return presence == Presence::null ? "null" : "(absent)";
}

std::string shown(const Reasoning& reasoning) {
  if (reasoning.presence == Presence::absent) return "(absent)";
  return fmt::format("{}{} = {}", name_of(reasoning.field), reasoning.is_doubled ? " (with both names set)" : "",
                     shown(reasoning.presence, reasoning.text));
}

/// A server that answers in that member reads no other, so the rest of the item does not matter.
bool is_back_in_encrypted_content(const Reasoning& before, const Reasoning& after) {
  return before.field == ReasoningField::encrypted_content && after.has_in_encrypted_content(before.text);
}

void compare_calls(const Message& before, const Message& after, std::vector<FieldChange>& changes) {
  const std::vector<std::optional<std::size_t>> partners = pair_calls(before.calls, after.calls);
  for (std::size_t index = 0; index < partners.size(); ++index) {
    const Call& call = before.calls[index];
    const std::optional<std::size_t> partner = partners[index];
    if (!partner) {
      changes.push_back({"call", call.name, "(absent)"});
      continue;
    }
    const Call& copy = after.calls[*partner];
    if (!call.has_id(copy.id)) changes.push_back({"call id", call.id, copy.id});
    if (call.name != copy.name) changes.push_back({"call name", call.name, copy.name});
    if (compare_arguments(call.json(), copy.json())) changes.push_back({"arguments", call.arguments, copy.arguments});
  }
  if (after.calls.size() > before.calls.size()) {
    changes.push_back({"calls", std::to_string(before.calls.size()), std::to_string(after.calls.size())});
  }
}

/// The first message of the client's own list that the request does not have as it was.
std::optional<FieldChange> serialisation_change(const Request& listed, const Request& sent) {
  // The list may lack a system text that the request has, so the two are aligned at their ends.
  const std::size_t common = std::min(listed.history.size(), sent.history.size());
  for (std::size_t back = common; back > 0; --back) {
    const Message& before = *listed.history[listed.history.size() - back];
    const Message& after = *sent.history[sent.history.size() - back];
    if (before.role == Role::other) return std::nullopt;  // The list is in a shape of the client's own.
    if (before.role != after.role || before.results.size() != after.results.size()) {
      return FieldChange{"order", order_of_roles(listed, listed.history.size() - back),
                         order_of_roles(sent, sent.history.size() - back)};
    }
    if (before.role != Role::assistant) continue;
    for (FieldChange& change : compare_turns(before, after)) {
      if (change.field != "content" || !is_blank(before.text)) return std::move(change);
    }
  }
  return std::nullopt;
}

/// pydantic-ai sends a thinking block that has no signature as a user message before its turn.
bool is_reasoning_sent_as_user(const Scene& scene, const Past& past) {
  const std::string_view original = trim(past.parent->answer.message.reasoning.text);
  if (original.empty() || past.link.history_intact || past.link.replay_begin == 0) return false;
  const Message& previous = *scene.request.history[past.link.replay_begin - 1];
  return previous.role == Role::user && contains(previous.text, original) && past.replay->reasoning.text.empty();
}

std::optional<Finding> check_reasoning(const Scene& scene, const Past& past) {
  const Message& replay = *past.replay;
  const Reasoning& before = past.parent->answer.message.reasoning;
  const Reasoning& after = replay.reasoning;
  const std::string_view original = trim(before.text);
  if (original.empty() || is_back_in_encrypted_content(before, after)) return std::nullopt;
  const auto report = [&](Code code, std::string_view what) {
    return warning(code, Boundary::history, fmt::format("The last turn's reasoning {}.", what))
        .show("returned", shown(before))
        .show("replayed", shown(after))
        .mendable_with(kFix);
  };
  if (is_reasoning_sent_as_user(scene, past)) return report(Code::reasoning_dropped, "went back as a user message");
  if (const std::string_view copy = trim(after.text); copy != original) {
    if (copy.empty())
      return report(Code::reasoning_dropped,
                    contains(replay.text, original) ? "went back as content" : "did not go back");
    return report(Code::reasoning_dropped,
                  contains(original, copy) ? "was cut to a fragment" : "was replaced by other text");
  }
  if (after.is_doubled && !before.is_doubled) return report(Code::reasoning_renamed, "went back under two names");
  const bool is_alias =
      after.field == servers::alias_read_by({scene.environment.server, scene.environment.server_version});
  if (after.field != before.field && !before.is_doubled && !is_alias)
    return report(Code::reasoning_renamed, "went back under another name");
  return std::nullopt;
}

void check_against_parent(const Scene& scene, const Past& past, Findings& findings) {
  const Message& returned = past.parent->answer.message;
  const bool reasoning_matters = !scene.request.tools->empty() && scene.request.thinking != false;
  std::optional<Finding> reasoning = reasoning_matters ? check_reasoning(scene, past) : std::nullopt;
  if (reasoning) findings.push_back(std::move(*reasoning));
  if (!reasoning && trim(returned.text) != trim(past.replay->text)) {
    findings.push_back(warning(Code::replay_altered, Boundary::history, "The last turn's text went back changed.")
                           .contrast("returned", returned.text, "replayed", past.replay->text));
  }
  if (reasoning_matters && is_reasoning_sent_as_user(scene, past)) return;
  const std::size_t still_sent = count_reasonings(scene.request, past.link.replay_begin);
  if (!past.link.history_intact && !past.parent->lacks.request) {
    findings.push_back(warning(Code::history_rewritten, Boundary::history,
                               "The messages before the last turn are no longer those that the server answered.")
                           .show("messages before it", std::to_string(past.link.replay_begin)));
  } else if (reasoning_matters && still_sent < past.parent->reasonings_sent) {
    findings.push_back(
        warning(Code::reasoning_dropped, Boundary::history, "Earlier turns have lost the reasoning that they had.")
            .show("turns with reasoning", fmt::format("{} before, {} now", past.parent->reasonings_sent, still_sent))
            .mendable_with(kFix));
  }
}

std::optional<Finding> check_stored_history(const Scene& scene) {
  if (scene.answer.continued_on_server && scene.environment.server != "deepseek") return std::nullopt;
  return error(Code::history_not_sent, Boundary::history,
               "The request names an earlier answer instead of replaying the turns, and the server did not confirm "
               "that it has it.")
      .show("messages sent", order_of_roles(scene.request, 0));
}

void check_last_turns_pairing(const Scene& scene, const Past& past, Findings& findings) {
  using Kind = PairingDefect::Kind;
  const bool calls_are_tracked = past.parent != nullptr && !past.parent->tracks.empty();
  // Only a server's answer shows that it accepts the earlier turns.
  const std::size_t first = scene.exchange.lacks.answer && past.parent == nullptr ? 0 : past.link.replay_begin;
  for (const PairingDefect& defect : pairing_defects(scene.request, first)) {
    const std::string order = order_of_roles(scene.request, std::min(defect.entry, past.link.replay_begin));
    if (defect.kind == Kind::result_misplaced) {
      findings.push_back(
          warning(Code::result_misplaced, Boundary::history, "A message stands between a call and its result.")
              .show("order", order)
              .mendable_with(kFix, past.link.replay_end - past.link.replay_begin == 1));
    } else if (defect.kind == Kind::result_without_call && !calls_are_tracked) {
      findings.push_back(
          error(Code::result_without_call, Boundary::history, "A result answers no call of the turn before it.")
              .show("result id", defect.call_id)
              .show("order", order));
    } else if (defect.kind == Kind::result_missing && !calls_are_tracked &&
               defect.entry + 1 < scene.request.history.size()) {
      findings.push_back(
          error(Code::result_missing, Boundary::harness, "A call has no result. Nothing shows whether it ran.")
              .show("call id", defect.call_id)
              .show("order", order));
      findings.back().boundaries.push_back(Boundary::history);
    } else {
      continue;
    }
    return;
  }
}

Hash meaning_of_calls(const Message& turn) {
  Hash meaning = 0;
  for (const Call& call : turn.calls) meaning = mix(meaning, meaning_of(call));
  return meaning;
}

}  // namespace

std::vector<FieldChange> compare_turns(const Message& before, const Message& after) {
  std::vector<FieldChange> changes;
  const Reasoning& was = before.reasoning;
  const Reasoning& is = after.reasoning;
  const bool differs = was.is_present() != is.is_present() || trim(was.text) != trim(is.text) ||
                       (was.is_present() && was.field != is.field);
  if (differs && !is_back_in_encrypted_content(was, is)) changes.push_back({"reasoning", shown(was), shown(is)});
  compare_calls(before, after, changes);
  if (trim(before.text) != trim(after.text) || (is_blank(before.text) && before.content != after.content)) {
    changes.push_back({"content", shown(before.content, before.text), shown(after.content, after.text)});
  }
  return changes;
}

void show_changes(Finding& finding, const Past& past, const Request& request) {
  constexpr std::size_t kMostShown = 3;
  std::vector<FieldChange> changes;
  if (past.parent != nullptr && past.replay != nullptr)
    changes = compare_turns(past.parent->answer.message, *past.replay);
  changes.resize(std::min(changes.size(), kMostShown));
  for (const FieldChange& change : changes) {
    finding.contrast("returned " + change.field, change.before, "replayed " + change.field, change.after);
  }
  if (!past.unserialised) return;
  if (const std::optional<FieldChange> change = serialisation_change(*past.unserialised, request)) {
    finding.summary += " The client's own list differs from the request, so its serialiser made the change.";
    finding.show("in the client's list", change->before);
    finding.own_next = describe(Code::lost_in_serialization).next;
  }
}

void record_sequel(Turn& parent, const Scene& scene, const Past& past, std::int64_t exchange) {
  const std::vector<HistoryEntry>& history = scene.request.history;
  const std::vector<Call>& calls = parent.answer.message.calls;
  Sequel& sequel = parent.sequel.emplace(Sequel{.exchange = exchange,
                                                .replays_turn = past.replay != nullptr,
                                                .accepted = scene.exchange.was_accepted(),
                                                .refers_to_turn = scene.request.continues_on_server});
  if (calls.empty()) return;
  if (scene.was_refused()) sequel.complaint = scene.answer.error.value_or("");
  sequel.order = order_of_roles(scene.request, past.link.replay_begin);
  std::vector<const ToolResult*> results;
  for (std::size_t at = past.link.replay_begin; at < history.size(); ++at) {
    for (const ToolResult& result : history[at]->results) results.push_back(&result);
    if (history[at]->role == Role::user && sequel.user_text.size() < kKeptBytes) {
      sequel.user_text += std::string_view(history[at]->text).substr(0, kKeptBytes);
    }
  }
  const std::vector<Call> replayed = past.replay != nullptr ? past.replay->calls : std::vector<Call>();
  const std::vector<std::optional<std::size_t>> partners = pair_calls(calls, replayed);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    Track& track = parent.tracks[index];
    const std::optional<std::size_t> partner = partners[index];
    track.replayed = partner ? std::optional(replayed[*partner]) : std::nullopt;
    track.result.reset();
    const Call& asked = track.replayed ? *track.replayed : calls[index];
    const auto result =
        std::ranges::find_if(results, [&](const ToolResult* each) { return asked.has_id(each->call_id); });
    if (result == results.end()) continue;
    track.result = {(*result)->call_id, (*result)->text.substr(0, kKeptBytes), (*result)->is_error};
    results.erase(result);
  }
  if (!results.empty()) sequel.stray_result_id = results.front()->call_id;
}

Findings check_history(const Scene& scene, const Past& past) {
  Findings findings;
  if (scene.request.continues_on_server) {
    if (std::optional<Finding> unsent = check_stored_history(scene)) findings.push_back(std::move(*unsent));
    return findings;
  }
  if (past.parent != nullptr && past.replay != nullptr) check_against_parent(scene, past, findings);
  check_last_turns_pairing(scene, past, findings);
  if (past.replay != nullptr && times_made(scene.request, *past.replay) == kRepeatLimit) {
    findings.push_back(call_repeated(past.replay->calls.front()));
  }
  if (!past.unserialised) return findings;
  if (const std::optional<FieldChange> change = serialisation_change(*past.unserialised, scene.request)) {
    findings.push_back(warning(Code::lost_in_serialization, Boundary::history,
                               fmt::format("The client's serialiser changed the {} of its messages.", change->field))
                           .contrast("client's list", change->before, "request", change->after));
  }
  return findings;
}

std::size_t times_made(const Request& request, const Message& turn) {
  if (turn.calls.empty()) return 0;
  std::size_t times = 0;
  Hash latest_results = 0;
  Hash results = 0;
  for (auto entry = request.history.rbegin(); entry != request.history.rend() && times <= kRepeatLimit; ++entry) {
    const Message& message = **entry;
    if (!message.results.empty()) results += message.fingerprint.content;
    if (message.role == Role::user && message.results.empty()) break;
    if (message.role != Role::assistant) continue;
    if (times == 0) latest_results = results;
    if (std::exchange(results, 0) != latest_results || latest_results == 0) break;
    const bool same_turn = message.fingerprint.content == turn.fingerprint.content;
    if (!same_turn && (message.calls.empty() || message.calls[0].name != turn.calls[0].name ||
                       meaning_of_calls(message) != meaning_of_calls(turn))) {
      break;
    }
    ++times;
  }
  return times;
}

std::size_t count_reasonings(const Request& request, std::size_t end) {
  return static_cast<std::size_t>(
      std::count_if(request.history.begin(), request.history.begin() + static_cast<std::ptrdiff_t>(end),
                    [](const HistoryEntry& entry) { return !entry->reasoning.text.empty(); }));
}

}  // namespace tooltrace::diagnosis
