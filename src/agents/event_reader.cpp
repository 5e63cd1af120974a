#include "agents/event_reader.hpp"

#include <algorithm>

#include "agents/refusal_text.hpp"
#include "conversation/message.hpp"
#include "support/text.hpp"

namespace tooltrace::agents {
namespace {

using json::Value;
using trace::ClientEvent;
using Kind = ClientEvent::Kind;
using Events = std::vector<ClientEvent>;

/// The whole result is in the next request.
constexpr std::size_t kLongestDetail = 2000;

enum class Outcome : std::uint8_t { ran, failed, untold, denied, rejected };

std::string text_of(Value content) {
  if (!content.is_array()) return content.string_or_raw();
  std::string text;
  for (const Value part : content.items()) part["text"].append_to(text);
  return text;
}

void add(Events& events, Kind kind, std::string_view detail = "") {
  const bool is_refusal = kind == Kind::permission_denied || kind == Kind::schema_rejected;
  if (is_refusal && std::ranges::count(events, kind, &ClientEvent::kind) > 0) return;
  events.push_back(
      {.kind = kind, .call_id = events.front().call_id, .detail = abridge(detail, kLongestDetail), .afterwards = true});
}

/// A failure that is no known refusal gets no `dispatched`, since the tool may or may not have been reached.
void conclude(Events& events, Outcome outcome, std::string_view result) {
  if (outcome == Outcome::failed || outcome == Outcome::untold) {
    const std::optional<Refusal> refusal = refusal_in(result);
    if (refusal == Refusal::permission) outcome = Outcome::denied;
    if (refusal == Refusal::bad_arguments) outcome = Outcome::rejected;
    if (!refusal && outcome == Outcome::untold) outcome = Outcome::ran;
  }
  if (outcome == Outcome::ran) add(events, Kind::dispatched);
  if (outcome == Outcome::denied) add(events, Kind::permission_denied, result);
  if (outcome == Outcome::rejected) add(events, Kind::schema_rejected, result);
  add(events, Kind::result, result);
}

Outcome outcome_of(Value is_error) { return is_error.is_true() ? Outcome::failed : Outcome::ran; }

Outcome outcome_in_message(Value block, Value all_meta) {
  for (const Value meta : all_meta.items()) {
    if (!json::same(meta["id"], block["tool_use_id"])) continue;
    if (meta["permission_decision"]["decision"].is("reject")) return Outcome::denied;
    if (meta["permission_decision"]["decision"].is("accept")) return Outcome::ran;
    if (meta["input_invalid"].is_set()) return Outcome::rejected;
  }
  return outcome_of(block["is_error"]);
}

}  // namespace

Events& EventReader::receive(Value id, Value name, Value arguments) {
  ClientEvent event{.kind = Kind::received, .call_id = id.string(), .afterwards = true};
  if (name.is_set()) event.name = name.string();
  if (arguments.is_set()) event.arguments = arguments.string_or_raw();
  latest_with_id_[id.string()] = calls_.size();
  has_finished_ = false;
  return calls_.emplace_back(Events{std::move(event)});
}

Events& EventReader::latest(Value id) {
  const auto found = latest_with_id_.find(id.string());
  return found == latest_with_id_.end() ? receive(id) : calls_[found->second];
}

bool EventReader::take(Value line) {
  if (line.is_array()) return std::ranges::count_if(line.items(), [this](Value each) { return take(each); }) > 0;
  return take_message(line) || take_hook(line) || take_codex(line) || take_opencode(line) || take_pi(line) ||
         take_harness(line);
}

/// Claude Code and Qwen Code.
bool EventReader::take_message(Value line) {
  const Value type = line["type"];
  if (type.is("assistant") || type.is("user")) {
    for (const Value block : line["message"]["content"].items()) {
      if (block["type"].is("tool_use")) receive(block["id"], block["name"], block["input"]);
      if (!block["type"].is("tool_result")) continue;
      conclude(latest(block["tool_use_id"]), outcome_in_message(block, line["tool_result_meta"]),
               text_of(block["content"]));
    }
  } else if (type.is("system") && line["subtype"].is("permission_denied")) {
    add(latest(line["tool_use_id"]), Kind::permission_denied, line["message"].string());
  } else if (type.is("result")) {
    for (const Value denial : line["permission_denials"].items()) {
      const bool is_certain = is_distinctive_id(denial["tool_use_id"].string());
      if (is_certain) add(latest(denial["tool_use_id"]), Kind::permission_denied);
    }
    has_finished_ = true;
  } else {
    return false;
  }
  return true;
}

/// Claude Code's hooks see arguments that it has already worked on, such as paths made absolute, so those are left out.
bool EventReader::take_hook(Value line) {
  const Value hook = line["hook_event_name"];
  const Value id = line["tool_use_id"];
  if (hook.is("PreToolUse")) receive(id, line["tool_name"]);
  if (hook.is("PostToolUse")) conclude(latest(id), Outcome::ran, text_of(line["tool_response"]));
  if (hook.is("PostToolUseFailure")) conclude(latest(id), Outcome::ran, line["error"].string());
  return hook.is_set();
}

bool EventReader::take_codex(Value line) {
  const Value type = line["type"];
  if (type.is("response_item")) {
    const Value item = line["payload"];
    if (item["type"].is("function_call")) receive(item["call_id"], item["name"], item["arguments"]);
    if (item["type"].is("custom_tool_call")) receive(item["call_id"], item["name"]);
    if (item["type"].is("function_call_output") || item["type"].is("custom_tool_call_output"))
      conclude(latest(item["call_id"]), Outcome::untold, text_of(item["output"]));
  } else if (type.is("item.completed") && line["item"]["type"].is("command_execution")) {
    // Its output has ids of its own, so the call is known only by the command.
    const Value item = line["item"];
    Events& events =
        calls_.emplace_back(Events{{.kind = Kind::received, .detail = item["command"].string(), .afterwards = true}});
    const Outcome without_exit = item["status"].is("declined") ? Outcome::denied : Outcome::failed;
    conclude(events, item["exit_code"].is_set() ? Outcome::ran : without_exit, item["aggregated_output"].string());
  } else if (type.is("turn.completed") || type.is("turn.failed") || type.is("turn.started")) {
    has_finished_ = !type.is("turn.started");
  } else {
    return false;
  }
  return true;
}

bool EventReader::take_opencode(Value line) {
  const Value part = line["part"];
  if (!part["callID"].is_string()) return line["sessionID"].is_set();
  const Value state = part["state"];
  if (part["tool"].is("invalid")) {
    // It stands in for a call that was refused, and counts as completed.
    conclude(receive(part["callID"]), Outcome::failed, state["output"].string());
    return true;
  }
  Events& events = receive(part["callID"], part["tool"], state["input"]);
  if (state["status"].is("completed")) conclude(events, Outcome::ran, state["output"].string());
  if (state["status"].is("error")) conclude(events, Outcome::failed, state["error"].string());
  return true;
}

/// `executed` comes from our extension. Without it, a call that another extension blocked looks like one that failed.
bool EventReader::take_pi(Value line) {
  const Value type = line["type"];
  if (type.is("tool_execution_start")) {
    receive(line["toolCallId"], line["toolName"], line["args"]);
  } else if (type.is("tool_execution_end")) {
    const std::string result = text_of(line["result"]["content"]);
    Outcome outcome = line["executed"].is_true() ? Outcome::ran : outcome_of(line["isError"]);
    const bool never_ran = outcome == Outcome::failed && line["executed"].is_false();
    if (never_ran && !refusal_in(result) && !contains(lower(result), "abort")) outcome = Outcome::denied;
    conclude(latest(line["toolCallId"]), outcome, result);
  } else if (type.is("agent_start") || type.is("agent_end")) {
    has_finished_ = type.is("agent_end");
  } else {
    return false;
  }
  return true;
}

/// DeepSeek's harness.
bool EventReader::take_harness(Value line) {
  const Value type = line["type"];
  const Value data = line["data"];
  if (type.is("tool/call")) {
    receive(data["callId"], data["name"], data["arguments"]);
  } else if (type.is("tool/result")) {
    // Compaction writes a result again, in place of the first.
    if (line["surfaceOp"].is_set() && !line["surfaceOp"].is("append")) return true;
    const Value block = data["message"]["content"].at(0);
    const std::string code = data["error"]["code"].string();
    Outcome outcome = code == "INVALID_ARGS" ? Outcome::rejected : outcome_of(block["isError"]);
    if (code.ends_with("_DENIED")) outcome = Outcome::denied;
    conclude(latest(block["toolCallId"]), outcome, text_of(block["content"]));
  } else if (type.is("turn/start") || type.is("turn/end")) {
    has_finished_ = type.is("turn/end");
  } else {
    return false;
  }
  return true;
}

std::vector<trace::Note> EventReader::notes() const {
  std::vector<trace::Note> notes;
  for (const Events& events : calls_) std::ranges::transform(events, std::back_inserter(notes), &ClientEvent::to_note);
  if (has_finished_) notes.push_back(trace::Note::end());
  return notes;
}

}  // namespace tooltrace::agents
