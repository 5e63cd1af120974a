#include "protocol/answer_writer.hpp"
#include "protocol/spelling.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {
namespace {

using json::Object;

std::string_view stop_reason(Finish finish) {
  if (finish == Finish::calls) return "tool_use";
  if (finish == Finish::length) return "max_tokens";
  if (finish == Finish::filtered) return "refusal";
  return finish == Finish::stop_string ? "stop_sequence" : "end_turn";
}

Object usage_of(const Usage& usage) {
  return Object()
      .add("input_tokens", usage.input - usage.cached)
      .add("cache_read_input_tokens", usage.cached)
      .add("output_tokens", usage.output);
}

class Writer final : public AnswerWriter {
 public:
  using AnswerWriter::AnswerWriter;

  void fail(std::string_view message) override {
    put(sse_event("error", write_error(Protocol::messages, "api_error", message)));
  }

 private:
  [[nodiscard]] Object message(const json::Array& content) const {
    return typed("message")
        .add("id", envelope().id)
        .add("role", "assistant")
        .add("model", envelope().model)
        .add("content", content);
  }

  /// Some clients turn a thinking block without a signature into text, so it has the answer's id.
  [[nodiscard]] Object block_of(const Section& section) const {
    if (section.part == Part::reasoning) return thinking_block(section.text, envelope().stream ? "" : envelope().id);
    return section.part == Part::text ? typed("text").add("text", section.text) : tool_use_block(section.whole_call());
  }

  void write_start() override {
    Object opening = message({});
    opening.add("stop_reason", json::kNull).add("stop_sequence", json::kNull).add("usage", usage_of({}));
    put(event_of(typed("message_start").add("message", opening)));
  }

  void write_opening(const Section& section) override { put(block_start_event(index(), block_of(section))); }

  void write_piece(const Section& section, std::string_view piece) override {
    if (section.part == Part::reasoning) put(block_delta_event(index(), "thinking_delta", "thinking", piece));
    if (section.part == Part::text) put(block_delta_event(index(), "text_delta", "text", piece));
    if (section.part == Part::call) put(block_delta_event(index(), "input_json_delta", "partial_json", piece));
  }

  void write_closing(const Section& section) override {
    if (section.part == Part::reasoning) put(block_delta_event(index(), "signature_delta", "signature", envelope().id));
    put(block_stop_event(index()));
  }

  void write_end(const Ending& ending) override {
    json::Array content;
    for (const Section& section : sections()) {
      if (!envelope().stream) content.add(block_of(section));
    }
    Object body = envelope().stream ? Object() : message(content);
    body.add("stop_reason", stop_reason(ending.finish));
    body.add("stop_sequence", json::Raw{ending.stop_string.empty() ? "null" : json::quote(ending.stop_string)});
    if (envelope().stream) {
      put(event_of(typed("message_delta").add("delta", body).add("usage", usage_of(ending.usage))) +
          event_of(typed("message_stop")));
    } else {
      put(body.add("usage", usage_of(ending.usage)).text());
    }
  }
};

}  // namespace

std::unique_ptr<AnswerWriter> make_messages_writer(Envelope envelope, std::string& out) {
  return std::make_unique<Writer>(std::move(envelope), out);
}

}  // namespace tooltrace::protocol
