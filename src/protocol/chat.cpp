// Reads OpenAI Chat Completions.
#include <unordered_map>

#include "protocol/wire.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;

/// Notes which reasoning fields a message or delta has, and gives the string that holds the text.
Value note_reasoning(Value message, Reasoning& reasoning) {
  const Value content = message["reasoning_content"];
  const Value plain = message["reasoning"];
  const bool use_plain = plain.is_string() && !content.is_filled() && (plain.is_filled() || !content.is_string());
  const Value chosen = use_plain ? plain : content;
  if (chosen.is_string()) {
    reasoning.under_both_names = reasoning.under_both_names || (content.is_string() && plain.is_string());
    reasoning.is_doubled = reasoning.is_doubled || (content.is_filled() && plain.is_filled());
    if (reasoning.text.empty()) {
      reasoning.field = use_plain ? ReasoningField::reasoning : ReasoningField::reasoning_content;
    }
    reasoning.presence = Presence::present;
  } else if (!reasoning.is_present() && (content.exists() || plain.exists())) {
    reasoning.presence = Presence::null;
    reasoning.field = content.exists() ? ReasoningField::reasoning_content : ReasoningField::reasoning;
  }
  return chosen;
}

void add_details(Value details, bool carries_text, Reasoning& reasoning) {
  for (const Value detail : details.items()) {
    if (!reasoning.details.empty()) reasoning.details.pop_back();
    reasoning.details.append(reasoning.details.empty() ? "[" : ",").append(detail.raw()).append("]");
    if (!carries_text) continue;
    if (reasoning.text.empty()) reasoning.field = ReasoningField::reasoning_details;
    reasoning.presence = Presence::present;
    detail["text"].append_to(reasoning.text);
  }
}

Call read_call(Value call) {
  const bool custom = call["custom"].is_object();
  const Value function = call[custom ? "custom" : "function"];
  return {.id = call["id"].string_or_raw(),
          .name = function["name"].string(),
          .name_space = (call["namespace"].exists() ? call : function)["namespace"].string(),
          .arguments = function[custom ? "input" : "arguments"].string_or_raw(),
          .custom = custom};
}

Message read_item(Value item) {
  Message message{.role = role_from(item["role"])};
  if (message.role == Role::tool) {
    read_result(item["tool_call_id"], item["content"], message);
    return message;
  }
  read_content(item["content"], message);
  if (message.role != Role::assistant) return message;
  const Value reasoning = note_reasoning(item, message.reasoning);
  message.reasoning.text = reasoning.string();
  add_details(item["reasoning_details"], !reasoning.is_filled(), message.reasoning);
  for (const Value call : item["tool_calls"].items()) message.calls.push_back(read_call(call));
  if (item["function_call"].is_filled()) message.foreign_content = "function_call";
  return message;
}

void read_ending(Value body, Value choice, Answer& answer) {
  if (const Value reason = choice["finish_reason"]; reason.is_filled()) answer.set_finish(reason.string());
  // These say more than the finish reason does: vLLM's, SGLang's and OpenRouter's.
  for (const Value stop : {choice["stop_reason"], choice["matched_stop"]}) {
    if (stop.is_string()) answer.stop_string = stop.string();
  }
  if (answer.finish == Finish::natural) {
    if (answer.stop_string) answer.finish = Finish::stop_string;
    const Finish native = finish_from(choice["native_finish_reason"].string());
    if (native > Finish::calls && native != Finish::unknown) answer.finish = native;
  }
  if (const auto tokens = body["usage"]["completion_tokens"].integer()) answer.output_tokens = tokens;
  if (std::optional<std::string> error = error_in(choice)) answer.error = std::move(error);
}

void read_answer(Value body, Answer& answer) {
  const Value choice = body["choices"].at(0);
  answer.readable = choice["message"].is_object();
  answer.message = read_item(choice["message"]);
  read_ending(body, choice, answer);
}

class Decoder final : public StreamDecoder {
  void on_event(Value event) override {
    const Value choices = event["choices"];
    answer().readable = answer().readable || choices.is_array();
    const Value choice = choices.at(0);
    if (choice["index"].integer().value_or(0) != 0) return;
    read_ending(event, choice, answer());
    const Value delta = choice["delta"];
    Message& message = answer().message;
    if (const Value content = delta["content"]; content.is_string()) {
      message.content = Presence::present;
      grow(message.text, content);
    } else if (content.exists() && message.content == Presence::absent) {
      message.content = Presence::null;
    }
    const Value reasoning = note_reasoning(delta, message.reasoning);
    grow(message.reasoning.text, reasoning);
    if (const Value details = delta["reasoning_details"]; details.is_filled()) {
      add_details(details, !reasoning.is_filled(), message.reasoning);
      note_other_effect();
    }
    for (const Value call : delta["tool_calls"].items()) on_call_delta(call);
  }

  void on_call_delta(Value delta) {
    std::vector<Call>& calls = answer().message.calls;
    const Value id = delta["id"];
    const Value function = delta["function"];
    const Value name = function["name"];
    const auto [slot, is_new] = positions_.try_emplace(delta["index"].integer().value_or(0), calls.size());
    // Some servers give every call the index 0, and others a new id to every piece of one call.
    if (is_new ||
        (id.is_filled() && name.is_filled() && !calls[slot->second].id.empty() && !id.is(calls[slot->second].id))) {
      slot->second = calls.size();
      calls.push_back(read_call(delta));
      note_other_effect();
      return;
    }
    Call& call = calls[slot->second];
    if (id.is("") || name.is("")) answer().has_empty_delta_fields = true;
    if (id.type() == json::Type::null || name.type() == json::Type::null) answer().has_null_delta_fields = true;
    if (call.id.empty()) call.id = id.string();
    if (name.is_filled() && !name.is(call.name)) {
      name.append_to(call.name);
      note_other_effect();
    }
    grow(call.arguments, call.custom ? delta["custom"]["input"] : function["arguments"]);
  }

  std::unordered_map<std::int64_t, std::size_t> positions_;
};

}  // namespace

const Wire kChat{.name = "chat",
                 .route = "/chat/completions",
                 .history_key = "messages",
                 .system_key = "",
                 .read_item = read_item,
                 .read_answer = read_answer,
                 .make_decoder = []() -> std::unique_ptr<StreamDecoder> { return std::make_unique<Decoder>(); }};

}  // namespace tooltrace::protocol
