// Reads Anthropic Messages.
#include <unordered_map>
#include <utility>

#include "protocol/wire.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;

void read_block(Value block, Message& message) {
  const Value type = block["type"];
  if (type.is("thinking") || type.is("redacted_thinking")) {
    Reasoning& reasoning = message.reasoning;
    reasoning.presence = Presence::present;
    reasoning.field = ReasoningField::thinking_block;
    if (!reasoning.text.empty()) reasoning.text += "\n\n";
    block["thinking"].append_to(reasoning.text);
    reasoning.seal = block["signature"].string();
  } else if (type.is("tool_use")) {
    message.calls.push_back(
        {.id = block["id"].string(), .name = block["name"].string(), .arguments = std::string(block["input"].raw())});
  } else if (type.is("tool_result")) {
    message.has_text_before_results = !message.text.empty();
    read_result(block["tool_use_id"], block["content"], message);
    message.results.back().is_error = block["is_error"].is_true();
  } else {
    read_content_block(block, message);
  }
}

Message read_item(Value item) {
  Message message{.role = role_from(item["role"])};
  const Value content = item["content"];
  if (!content.is_array()) read_content(content, message);
  for (const Value block : content.items()) read_block(block, message);
  return message;
}

void read_ending(Value ending, Value usage, Answer& answer) {
  if (ending["stop_reason"].is_filled()) answer.set_finish(ending["stop_reason"].string());
  if (ending["stop_sequence"].is_filled()) answer.stop_string = ending["stop_sequence"].string();
  if (const auto tokens = usage["output_tokens"].integer()) answer.output_tokens = tokens;
}

void read_answer(Value body, Answer& answer) {
  answer.readable = body["content"].is_array();
  answer.message = read_item(body);
  answer.continued_on_server = body["thread"].is_filled();
  read_ending(body, body["usage"], answer);
}

class Decoder final : public StreamDecoder {
  struct OpenCall {
    std::size_t position;
    bool has_deltas = false;
  };

  void on_event(Value event) override {
    const Value type = event["type"];
    const std::int64_t index = event["index"].integer().value_or(0);
    if (type.is("content_block_delta")) {
      on_delta(index, event["delta"]);
    } else if (type.is("content_block_start")) {
      const std::size_t position = answer().message.calls.size();
      read_block(event["content_block"], answer().message);
      if (answer().message.calls.size() > position) calls_.insert_or_assign(index, OpenCall{position});
    } else if (type.is("message_start")) {
      answer().continued_on_server = event["message"]["thread"].is_filled();
    } else if (type.is("message_delta")) {
      read_ending(event["delta"], event["usage"], answer());
    } else if (type.is("message_stop")) {
      answer().closed = true;
    } else {
      return;
    }
    answer().readable = true;
  }

  void on_delta(std::int64_t index, Value delta) {
    Message& message = answer().message;
    grow(message.text, delta["text"]);
    grow(message.reasoning.text, delta["thinking"]);
    grow(message.reasoning.seal, delta["signature"]);
    const Value piece = delta["partial_json"];
    const auto call = calls_.find(index);
    if (!piece.is_filled() || call == calls_.end()) return;
    std::string& arguments = message.calls[call->second.position].arguments;
    if (!std::exchange(call->second.has_deltas, true)) arguments.clear();
    grow(arguments, piece);
  }

  std::unordered_map<std::int64_t, OpenCall> calls_;
};

}  // namespace

const Wire kMessages{.name = "messages",
                     .route = "/messages",
                     .history_key = "messages",
                     .system_key = "system",
                     .read_item = read_item,
                     .read_answer = read_answer,
                     .make_decoder = []() -> std::unique_ptr<StreamDecoder> { return std::make_unique<Decoder>(); }};

}  // namespace tooltrace::protocol
