#include <fmt/core.h>

#include "json/value.hpp"
#include "protocol/answer_writer.hpp"
#include "protocol/spelling.hpp"

namespace tooltrace::protocol {
namespace {

using json::Object;

class Writer final : public AnswerWriter {
 public:
  using AnswerWriter::AnswerWriter;

  void fail(std::string_view message) override {
    const Object error = Object().add("code", "server_error").add("message", message);
    put_event(typed("response.failed").add("response", response("failed", {}).add("error", error)));
  }

 private:
  void put_event(Object event) { put(event_of(event.add("sequence_number", sequence_number_++))); }

  [[nodiscard]] Object response(std::string_view status, const json::Array& output) const {
    Object body;
    body.add("id", envelope().id).add("object", "response").add("created_at", envelope().created).add("status", status);
    body.add("model", envelope().model).add("output", output).add("tools", json::Raw{envelope().tools});
    return body.add("tool_choice", json::Raw{envelope().tool_choice})
        .add("parallel_tool_calls", json::Raw{envelope().parallel_tool_calls});
  }

  [[nodiscard]] std::string id_at(std::size_t place) const {
    return fmt::format("{}_{}_{}", sections()[place].part == Part::text ? "msg" : "rs", envelope().id, place);
  }

  static std::string_view part_type(const Section& section) {
    return section.part == Part::text ? "output_text" : "reasoning_text";
  }

  static Object part_of(const Section& section) {
    Object part = typed(part_type(section)).add("text", section.text);
    return section.part == Part::text ? part.add("annotations", json::Array()) : part;
  }

  [[nodiscard]] Object item_at(std::size_t place, bool is_done) const {
    const Section& section = sections()[place];
    std::string_view status = is_done ? "completed" : "in_progress";
    if (section.part == Part::call) {
      if (is_done && !section.call.custom && json::Document(section.text).error()) status = "incomplete";
      return call_item(section.whole_call(), status);
    }
    Object item = section.part == Part::text ? typed("message").add("role", "assistant")
                                             : typed("reasoning").add("summary", json::Array());
    return item.add("id", id_at(place))
        .add("status", status)
        .add("content", is_done ? json::Array().add(part_of(section)) : json::Array());
  }

  [[nodiscard]] Object part_event(std::string_view name, std::string_view stage) const {
    return typed(fmt::format("response.{}.{}", name, stage))
        .add("item_id", id_at(index()))
        .add("output_index", index())
        .add("content_index", 0);
  }

  [[nodiscard]] Object text_event(const Section& section, std::string_view stage) const {
    Object event = part_event(part_type(section), stage);
    return section.part == Part::text ? event.add("logprobs", json::Array()) : event;
  }

  /// The SDKs require every count. A completion's usage tells neither the cache's writes nor the reasoning's share.
  static Object counts_of(const Usage& usage) {
    return Object()
        .add("input_tokens", usage.input)
        .add("input_tokens_details", Object().add("cached_tokens", usage.cached).add("cache_write_tokens", 0))
        .add("output_tokens", usage.output)
        .add("output_tokens_details", Object().add("reasoning_tokens", 0))
        .add("total_tokens", usage.input + usage.output);
  }

  void write_start() override {
    for (const std::string_view type : {"response.created", "response.in_progress"})
      put_event(typed(type).add("response", response("in_progress", {})));
  }

  void write_opening(const Section& section) override {
    put_event(item_event("response.output_item.added", index(), item_at(index(), false)));
    if (section.part != Part::call) put_event(part_event("content_part", "added").add("part", part_of(section)));
  }

  void write_piece(const Section& section, std::string_view piece) override {
    put_event(section.part == Part::call ? arguments_event(section.call, index(), piece, false)
                                         : text_event(section, "delta").add("delta", piece));
  }

  void write_closing(const Section& section) override {
    if (section.part == Part::call) {
      put_event(arguments_event(section.call, index(), section.text, true));
    } else {
      put_event(text_event(section, "done").add("text", section.text));
      put_event(part_event("content_part", "done").add("part", part_of(section)));
    }
    put_event(item_event("response.output_item.done", index(), item_at(index(), true)));
  }

  void write_end(const Ending& ending) override {
    json::Array output;
    for (std::size_t place = 0; place < sections().size(); ++place) output.add(item_at(place, true));
    const bool is_cut = ending.finish == Finish::length || ending.finish == Finish::filtered;
    Object body = response(is_cut ? "incomplete" : "completed", output);
    if (is_cut)
      body.add("incomplete_details",
               Object().add("reason", ending.finish == Finish::length ? "max_output_tokens" : "content_filter"));
    body.add("usage", counts_of(ending.usage));
    if (envelope().stream) {
      put_event(typed(is_cut ? "response.incomplete" : "response.completed").add("response", body));
    } else {
      put(body.text());
    }
  }

  std::size_t sequence_number_ = 0;
};

}  // namespace

std::unique_ptr<AnswerWriter> make_responses_writer(Envelope envelope, std::string& out) {
  return std::make_unique<Writer>(std::move(envelope), out);
}

}  // namespace tooltrace::protocol
