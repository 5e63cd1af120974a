#include "simulator/sample.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "dsml/encoder.hpp"
#include "dsml/tokens.hpp"
#include "dsml/written.hpp"
#include "json/write.hpp"
#include "simulator/tokens.hpp"

namespace tooltrace::simulator {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

void wrap_arguments(Call& call) { call.arguments = json::Object().add("arguments", json::Raw{call.json()}).take(); }

void wrap_replayed_calls(Request& request) {
  for (HistoryEntry& entry : request.history) {
    auto copy = std::make_shared<Message>(*entry);
    std::ranges::for_each(copy->calls, wrap_arguments);
    entry.message = std::move(copy);
  }
}

void drop_reasoning(Request& request) {
  for (HistoryEntry& entry : request.history) {
    auto copy = std::make_shared<Message>(*entry);
    copy->reasoning = {};
    entry.message = std::move(copy);
  }
}

/// The request as the model sees it.
Request as_seen(const Order& order) {
  Request request = order.request;
  if (order.faults.has(Fault::prompt_wraps_calls)) wrap_replayed_calls(request);
  if (order.faults.has(Fault::drops_reasoning)) drop_reasoning(request);
  const bool renders_tools_anyway = order.persona == Persona::vllm || order.persona == Persona::llama;
  if (request.tool_choice == ToolChoice::none && renders_tools_anyway) request.tool_choice = ToolChoice::automatic;
  if (order.faults.has(Fault::prompt_without_tools)) request.tool_choice = ToolChoice::none;
  return request;
}

/// llama.cpp parses a last assistant message as the start of its answer, and one token can only end that.
bool is_prefill(const Order& order) {
  return order.persona == Persona::llama && order.request.history.back()->role == Role::assistant &&
         order.request.max_tokens == 1;
}

std::string write_completion(const Order& order, const Sample& sample, const Model& model) {
  const Faults& faults = order.faults;
  Request request = order.request;

  if (const Message& last = *request.history.back(); is_prefill(order))
    return last.reasoning.text + std::string(last.text.empty() ? "" : dsml::kThinkEnd) + last.text;
  if (faults.has(Fault::prompt_without_tools)) request.tools = Toolset::none();
  if (faults.has(Fault::markup_under_none) && request.tool_choice == ToolChoice::none)
    request.tool_choice = ToolChoice::automatic;
  if (faults.has(Fault::markup_without_tools) && request.tools->empty()) {
    request.tools = std::make_shared<const Toolset>(R"([{"name":"read_file","parameters":{"required":["path"]}}])");
    request.tool_choice = ToolChoice::required;
  }
  if (faults.has(Fault::repeats_call))
    request.history.erase(
        std::ranges::find(request.history, Role::assistant, [](const auto& entry) { return entry->role; }),
        request.history.end());
  return model.complete(request, sample.prompt, *sample.parsing.dialect);
}

/// `block` starts with the blank line before the markup.
std::string spoil_block(const Order& order, std::string block, std::vector<Call> calls, const dsml::Dialect& dialect) {
  const Faults& faults = order.faults;
  const auto has_calls = [](const HistoryEntry& entry) { return !entry->calls.empty(); };
  if (faults.has(Fault::empty_turn)) return "";
  if (faults.has(Fault::announces_call)) return "I will read the file now.";
  if (faults.has(Fault::call_as_text))
    return json::Object().add("name", calls[0].name).add("arguments", json::Raw{calls[0].json()}).take();
  if (faults.has(Fault::undeclared_tool)) {
    calls[0].name = "open_document";
    block = write_calls(calls, dialect);
  }
  if (faults.has(Fault::wrapped_arguments) ||
      (faults.has(Fault::prompt_wraps_calls) && std::ranges::any_of(order.request.history, has_calls))) {
    // vLLM's parser takes one such level off.
    for (int level = 0; level < 2; ++level) wrap_arguments(calls[0]);
    block = write_calls(calls, dialect);
  }
  if (faults.has(Fault::broken_markup)) {
    const std::string closer = dsml::Dialect::closer(contains(block, "parameter") ? dialect.parameter : dialect.invoke);
    if (const std::size_t at = block.rfind(closer); at != kNowhere) block.erase(at, block.find('>', at) + 1 - at);
  }
  if (faults.has(Fault::missing_wrapper)) replace_all(block, dsml::Dialect::opener(dialect.block) + ">\n", "");
  if (faults.has(Fault::misspelt_wrapper)) replace_all(block, dialect.block, "toolcalls");
  if (faults.has(Fault::doubled_bars)) replace_all(block, dsml::kDsml, "｜｜DSML｜｜");
  return block;
}

void spoil(const Order& order, Sample& sample) {
  std::string& completion = sample.completion;
  const dsml::Written written = dsml::read_completion(completion, true, *order.request.tools);
  if (written.calls.empty()) return;
  std::vector<Call> calls;
  calls.reserve(written.calls.size());
  for (const dsml::WrittenCall& each : written.calls) calls.push_back(each.call);
  std::size_t begin = start_of_markup(written, completion);
  const std::string block = spoil_block(order, completion.substr(begin), std::move(calls), *sample.parsing.dialect);
  completion.resize(begin);
  if (order.faults.has(Fault::call_in_reasoning) && sample.parsing.thinking)
    completion.resize(std::min(completion.find(dsml::kThinkEnd), begin));
  begin = completion.size();
  completion += block;
  sample.is_cut = order.faults.has(Fault::output_cut) || order.faults.has(Fault::hidden_cut);
  if (sample.is_cut) completion.resize(std::clamp(completion.find("</", begin), begin + 1, completion.size()) - 1);
}

/// Leaves out what a forced call has put into the prompt.
void drop_prefill(Sample& sample) {
  const std::string& prefill = sample.parsing.prefill;
  const std::size_t think_end = sample.completion.find(dsml::kThinkEnd);
  if ((!sample.parsing.thinking || !prefill.empty()) && think_end != kNowhere)
    sample.completion.erase(0, think_end + dsml::kThinkEnd.size());
  if (prefill.empty()) return;
  const std::string_view opening = std::string_view(prefill).substr(prefill.find("\n\n"));
  if (const std::size_t at = sample.completion.find(opening); at != kNowhere) {
    sample.completion.erase(0, at + opening.size());
  } else {
    // A fault has left no sound opening, and is to show all the same.
    sample.prompt.resize(sample.prompt.size() - opening.size());
    sample.parsing.prefill.resize(prefill.size() - opening.size());
  }
}

}  // namespace

void Sample::end_at_first_of(const std::vector<std::string>& stop_strings) {
  for (const std::string& stop : stop_strings) {
    const std::size_t at = without_end(completion).find(stop);
    if (stop.empty() || at == kNowhere) continue;
    completion.resize(at + stop.size());
    stop_string = stop;
    is_cut = false;
  }
}

void Sample::cut_to(std::int64_t most_tokens) {
  if (count_tokens(completion) <= most_tokens) return;
  // A real EOS is one token, so no part of it is ever left.
  completion.resize(std::min(without_end(completion).size(),
                             static_cast<std::size_t>(std::max<std::int64_t>(0, most_tokens)) * kTokenBytes));
  is_cut = true;
  stop_string.clear();
}

serving::Rendering render_prompt(const Order& order) {
  serving::Rendering rendering = serving::render(
      as_seen(order), {&dsml::dialect_named(dsml::kDefaultDialect), true, only_field_read_by(order.persona)});
  if (!order.request.may_call()) rendering.parsing.tools = nullptr;
  if (order.faults.has(Fault::prompt_without_header))
    rendering.prompt.resize(std::min(rendering.prompt.size(), rendering.prompt.rfind(dsml::kAssistant)));
  return rendering;
}

Sample take_sample(const Order& order, serving::Rendering rendering, const Model& model) {
  // vLLM and SGLang force a call with a grammar, which lets the model think first.
  if (!is_vllm_or_sglang(order.persona)) rendering.force_at_once();
  Sample sample{.prompt = std::move(rendering.prompt), .parsing = std::move(rendering.parsing)};
  sample.parsing.thinking = sample.parsing.thinking || is_prefill(order);
  if (!order.faults.has(Fault::prompt_without_header)) sample.completion = write_completion(order, sample, model);
  if (!order.faults.empty()) spoil(order, sample);
  drop_prefill(sample);
  if (!sample.is_cut) sample.completion += dsml::kEos;
  if (is_vllm_or_sglang(order.persona)) sample.end_at_first_of(order.request.stop_strings);
  if (order.request.max_tokens && !is_prefill(order)) sample.cut_to(*order.request.max_tokens);
  return sample;
}

}  // namespace tooltrace::simulator
