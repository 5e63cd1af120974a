#include "simulator/parser.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dsml/tokens.hpp"
#include "dsml/written.hpp"
#include "json/splice.hpp"
#include "json/write.hpp"
#include "simulator/engine_parser.hpp"
#include "simulator/tokens.hpp"

namespace tooltrace::simulator {
namespace {

using Departure = dsml::Departure::Kind;

constexpr std::size_t kBytesAStep = 4 * kTokenBytes;

template <typename Change>
void change_values(Call& call, const Change& change) {
  const json::Document arguments(call.arguments);
  json::Splice splice(call.arguments);
  for (const json::Member argument : arguments.root().members()) {
    if (const std::optional<std::string> text = change(argument.value))
      splice.replace(argument.value, json::quote(*text));
  }
  call.arguments = splice.apply();
}

/// llama.cpp trims a value's end, and takes one white space off its start.
std::optional<std::string> trimmed(json::Value value) {
  if (!value.is_string()) return std::nullopt;
  const std::string text = value.string();
  if (is_blank(text)) return std::string(trim(text));
  const std::size_t begin = is_space(text[0]) ? 1 : 0;
  return text.substr(begin, span_of(trim(text), text).end - begin);
}

class Parser {
 public:
  Parser(const Order& order, const Sample& sample)
      : order_(order),
        faults_(order.faults),
        dialect_(*sample.parsing.dialect),
        text_(sample.parsing.prefill + sample.completion),
        written_(dsml::read_completion(text_, sample.parsing.thinking, *order.request.tools)) {}

  /// Unset if the completion is read as it stands.
  [[nodiscard]] std::optional<std::string> rewritten() const {
    if (written_.calls.empty() || written_.damage() || !recognises_block()) return std::nullopt;
    std::string text = text_.substr(0, start_of_markup(written_, text_));
    if (written_.in_reasoning) text += dsml::kThinkEnd;
    if (faults_.has(Fault::closing_tags_only))
      return text + "\n\n" + text_.substr(text_.rfind(dsml::Dialect::closer(dialect_.invoke)));
    const std::vector<Call> calls = returned_calls();
    const auto is_same = [](const Call& call, const dsml::WrittenCall& written) {
      return call.arguments == written.call.arguments;
    };
    if (written_.blocks[0].departures.empty() && std::ranges::equal(calls, written_.calls, is_same))
      return std::nullopt;
    return calls.empty() ? text : text + write_calls(calls, dialect_);
  }

 private:
  [[nodiscard]] bool departs(Departure kind) const { return written_.departure({kind}).has_value(); }

  [[nodiscard]] bool recognises_block() const {
    const bool is_planted = faults_.has(Fault::missing_wrapper) || faults_.has(Fault::misspelt_wrapper) ||
                            faults_.has(Fault::call_in_reasoning) || faults_.has(Fault::leak);
    if (is_planted || !order_.request.may_call() || departs(Departure::odd_bars) || departs(Departure::odd_quotes))
      return false;
    return !departs(Departure::wrapper_misspelt) && !departs(Departure::wrapper_missing) && !written_.in_reasoning;
  }

  [[nodiscard]] std::vector<Call> returned_calls() const {
    if (faults_.has(Fault::dropped_call)) return {};
    std::vector<Call> calls;
    for (const dsml::WrittenCall& written : written_.calls) {
      Call& call = calls.emplace_back(written.call);
      if (order_.persona == Persona::llama) change_values(call, trimmed);
      if (faults_.has(Fault::values_as_strings))
        change_values(call, [](json::Value value) { return std::optional(value.string_or_raw()); });
      if (faults_.has(Fault::altered_value))
        change_values(call, [](json::Value value) { return std::optional(value.string_or_raw() + "</｜DSML｜"); });
    }
    return calls;
  }

  const Order& order_;
  const Faults& faults_;
  const dsml::Dialect& dialect_;
  std::string text_;
  dsml::Written written_;
};

std::shared_ptr<const Toolset> without_custom_tools(const Toolset& tools) {
  std::string list(tools.text());
  replace_all(list, R"("custom")", R"("function")");
  return std::make_shared<const Toolset>(std::move(list));
}

/// These stand for a parser that is worse than the server's own, and take its place.
bool has_parser_fault(const Faults& faults) {
  return std::ranges::any_of(
      std::array{Fault::missing_wrapper, Fault::misspelt_wrapper, Fault::leak, Fault::call_in_reasoning,
                 Fault::altered_value, Fault::values_as_strings, Fault::dropped_call, Fault::closing_tags_only,
                 Fault::wrong_item_type, Fault::markup_under_none, Fault::hidden_cut},
      [&](Fault fault) { return faults.has(fault); });
}

std::string call_id_for(const Order& order, const Sample& sample, std::size_t index) {
  const bool is_exempt = sample.parsing.thinking && sample.completion.starts_with(dsml::kThinkEnd);
  return order.faults.has(Fault::repeated_ids) ? "call_0" : make_call_id(order.persona, index, is_exempt);
}

void write_engine_output(const Order& order, const Sample& sample, protocol::AnswerWriter& writer,
                         const std::function<void(std::string_view)>& on_step) {
  std::string_view raw = sample.completion;
  const auto step = [&] {
    const std::string_view piece = raw.substr(0, kBytesAStep);
    raw.remove_prefix(piece.size());
    on_step(piece);
  };
  const auto write = [&](std::string_view text, void (protocol::AnswerWriter::*add)(std::string_view)) {
    while (!text.empty()) {
      std::size_t size = 0;
      while (size < std::min(text.size(), kBytesAStep))
        size += std::max<std::size_t>(1, character_size(text.substr(size)));
      (writer.*add)(text.substr(0, size));
      text.remove_prefix(size);
      step();
    }
  };
  const EngineOutput output = parse_as_engine(order, sample);
  const bool is_messages = order.request.protocol == Protocol::messages;
  write(output.reasoning, &protocol::AnswerWriter::add_reasoning);
  write(output.content, &protocol::AnswerWriter::add_text);
  for (std::size_t index = 0; index < output.calls.size(); ++index) {
    Call call = output.calls[index];
    call.id = call_id_for(order, sample, index);
    std::string arguments = std::exchange(call.arguments, "");
    if (is_messages && !order.request.stream && json::Document(arguments).error()) arguments = "{}";
    writer.begin_call(std::move(call));
    step();
    write(arguments, &protocol::AnswerWriter::add_arguments);
  }
  while (!raw.empty()) step();
  protocol::Ending ending{Finish::natural, {count_tokens(sample.prompt), count_tokens(sample.completion)}};
  if (order.persona == Persona::vllm && !sample.stop_string.empty()) {
    ending.finish = Finish::stop_string;
    ending.stop_string = sample.stop_string;
  }
  if (!output.calls.empty()) ending.finish = Finish::calls;
  if (sample.is_cut) ending.finish = Finish::length;
  writer.finish(ending);
}

}  // namespace

void parse_sample(const Order& order, const Sample& sample, protocol::AnswerWriter& writer,
                  const std::function<void(std::string_view)>& on_step) {
  if (is_vllm_or_sglang(order.persona) && !has_parser_fault(order.faults)) {
    write_engine_output(order, sample, writer, on_step);
    return;
  }
  serving::Parsing parsing = sample.parsing;
  const std::optional<std::string> rewritten = sample.is_cut ? std::nullopt : Parser(order, sample).rewritten();
  if (rewritten) parsing.prefill.clear();
  if (order.faults.has(Fault::leak)) parsing.tools = nullptr;
  if (order.faults.has(Fault::wrong_item_type) && parsing.tools) {
    parsing.tools = without_custom_tools(*parsing.tools);
    parsing.only_tools.clear();
  }
  parsing.make_call_id = [&](std::size_t index) { return call_id_for(order, sample, index); };
  serving::Pipeline pipeline(std::move(parsing), writer);
  const std::string_view text = rewritten ? *rewritten : sample.completion;
  const std::string_view raw = sample.completion;
  // Ollama sends a call in one piece.
  const std::size_t step = order.persona == Persona::ollama && contains(text, dsml::kDsml) ? text.size() : kBytesAStep;
  for (std::size_t at = 0; at < std::max(text.size(), raw.size()); at += step) {
    pipeline.feed(text.substr(std::min(at, text.size()), step));
    on_step(raw.substr(std::min(at, raw.size()), step));
  }
  const bool hides_cut = order.faults.has(Fault::hidden_cut);
  const std::int64_t tokens =
      hides_cut && sample.is_cut ? order.request.max_tokens.value_or(count_tokens(raw)) : count_tokens(raw);
  if (sample.is_cut && hides_cut) {
    pipeline.abandon();
    writer.finish({Finish::calls, {count_tokens(sample.prompt), tokens}});
  } else {
    pipeline.finish({sample.is_cut ? Finish::length : Finish::natural, {count_tokens(sample.prompt), tokens}});
  }
}

}  // namespace tooltrace::simulator
