#include "protocol/answer_writer.hpp"
#include "protocol/spelling.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {
namespace {

using json::Object;

class Writer final : public AnswerWriter {
 public:
  using AnswerWriter::AnswerWriter;

  void fail(std::string_view message) override {
    put(sse_event("", write_error(Protocol::chat, "api_error", message)));
  }

 private:
  [[nodiscard]] Object head() const {
    Object body;
    body.add("id", envelope().id).add("object", envelope().stream ? "chat.completion.chunk" : "chat.completion");
    return body.add("created", envelope().created).add("model", envelope().model);
  }

  void put_delta(const Object& delta) {
    if (chunk_start_.empty()) {
      chunk_start_ = "data: " + head().take();
      chunk_start_.back() = ',';
      chunk_start_ += R"("choices":[{"index":0,"delta":)";
    }
    put(chunk_start_);
    put(delta.text());
    put(",\"finish_reason\":null}]}\n\n");
  }

  void write_start() override {
    Object delta;
    delta.add("role", "assistant").add("content", "");
    if (envelope().thinking) delta.add(name_of(envelope().field), "");
    put_delta(delta);
  }

  void write_opening(const Section& section) override {
    if (section.part == Part::call)
      put_delta(Object().add("tool_calls", json::Array().add(chat_call(section.call, calls_++))));
  }

  void write_piece(const Section& section, std::string_view piece) override {
    if (section.part != Part::call) {
      put_delta(Object().add(section.part == Part::text ? "content" : name_of(envelope().field), piece));
      return;
    }
    const Object call = Object().add("index", calls_ - 1).add("function", Object().add("arguments", piece));
    put_delta(Object().add("tool_calls", json::Array().add(call)));
  }

  void write_closing(const Section& /*section*/) override {}

  [[nodiscard]] Object whole_message() const {
    std::string reasoning;
    std::string text;
    json::Array calls;
    for (const Section& section : sections()) {
      if (section.part == Part::call) {
        calls.add(chat_call(section.whole_call(), std::nullopt));
      } else {
        (section.part == Part::text ? text : reasoning) += section.text;
      }
    }
    Object message;
    message.add("role", "assistant").add("content", text);
    if (envelope().thinking) message.add(name_of(envelope().field), reasoning);
    return calls.empty() ? message : message.add("tool_calls", calls);
  }

  void write_end(const Ending& ending) override {
    std::string_view reason = ending.finish == Finish::calls ? "tool_calls" : "stop";
    if (ending.finish == Finish::length) reason = "length";
    if (ending.finish == Finish::filtered) reason = "content_filter";
    Object choice;
    choice.add("index", 0).add(envelope().stream ? "delta" : "message", envelope().stream ? Object() : whole_message());
    choice.add("finish_reason", reason).add_filled("stop_reason", ending.stop_string);
    const Usage& usage = ending.usage;
    Object counts;
    counts.add("prompt_tokens", usage.input)
        .add("completion_tokens", usage.output)
        .add("total_tokens", usage.input + usage.output);
    counts.add("prompt_tokens_details", Object().add("cached_tokens", usage.cached));
    const std::string body = head().add("choices", json::Array().add(choice)).add("usage", counts).take();
    put(envelope().stream ? sse_event("", body) + sse_event("", "[DONE]") : body);
  }

  std::string chunk_start_;
  std::size_t calls_ = 0;
};

}  // namespace

std::unique_ptr<AnswerWriter> make_chat_writer(Envelope envelope, std::string& out) {
  return std::make_unique<Writer>(std::move(envelope), out);
}

}  // namespace tooltrace::protocol
