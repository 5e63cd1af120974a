#include "simulator/plain_completion.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "protocol/spelling.hpp"
#include "simulator/engine_answer.hpp"
#include "simulator/engine_errors.hpp"
#include "simulator/engine_forms.hpp"
#include "simulator/tokens.hpp"
#include "support/time.hpp"

namespace tooltrace::simulator {
namespace {

using json::Array;
using json::Object;
using json::Raw;
using json::Value;

/// That of OpenAI's route, which vLLM and SGLang keep.
constexpr std::int64_t kDefaultLimit = 16;

/// The tools, the user's words and the number of results, which is all that the simulated model reads.
Request request_in(std::string_view prompt) {
  Request request;
  Array tools;
  json::Document line;
  const std::size_t first_turn = prompt.find(dsml::kUser);
  for (const std::string_view text : split(prompt.substr(0, first_turn), '\n')) {
    if (line.parse(text)["parameters"].exists()) tools.add(Raw{text});
  }
  request.tools = std::make_shared<const Toolset>(tools.take());
  auto said = std::make_shared<Message>(Message{.role = Role::user});
  auto results = std::make_shared<Message>(Message{.role = Role::tool});
  for (std::size_t at = first_turn; at != std::string_view::npos; at = prompt.find(dsml::kUser, at + 1)) {
    std::string_view turn = prompt.substr(at + dsml::kUser.size());
    turn = turn.substr(0, turn.find(dsml::kAssistant));
    if (!turn.starts_with("<tool_result>")) said->text = turn;
    for (std::size_t end = 0; (end = turn.find("</tool_result>", end + 1)) != std::string_view::npos;)
      results->results.emplace_back();
  }
  request.history = {{said}, {results}};
  return request;
}

std::string continuation_of(const std::string& prompt, const Model& model) {
  std::string text = model.complete(request_in(prompt), prompt, dsml::dialect_named(dsml::kDefaultDialect));
  if (prompt.ends_with(dsml::kThink)) return text;
  // The prompt may have gone on into the answer.
  text.erase(0, std::min(text.find(dsml::kThinkEnd), text.size() - dsml::kThinkEnd.size()) + dsml::kThinkEnd.size());
  const std::size_t think_end = prompt.rfind(dsml::kThinkEnd);
  const std::string begun = think_end == std::string::npos ? "" : prompt.substr(think_end + dsml::kThinkEnd.size());
  if (text.starts_with(begun)) text.erase(0, begun.size());
  return text;
}

std::optional<servers::Objection> objection_to_completion(Persona persona, Value body, std::string_view prompt) {
  if (!is_vllm_or_sglang(persona)) return std::nullopt;
  const Value limit = body["max_tokens"];
  if (persona == Persona::sglang && limit.exists() && limit.integer().value_or(0) < 1)
    return validation_error(persona, "max_tokens",
                            limit.is_set() ? "max_tokens must be positive" : "Input should be a valid integer");
  return objection_to_limit(persona, "max_tokens", limit.integer().value_or(kDefaultLimit), count_tokens(prompt));
}

net::Response write_plain_completion(Persona persona, Value body, const Sample& sample) {
  std::string_view text = without_end(sample.completion);
  if (!sample.stop_string.empty()) text = text.substr(0, text.find(sample.stop_string));
  Object choice;
  choice.add("index", 0).add("text", text).add("finish_reason", sample.is_cut ? "length" : "stop");
  if (is_vllm_or_sglang(persona))
    choice.add(persona == Persona::vllm ? "stop_reason" : "matched_stop", Raw{stop_cause(persona, sample)});
  if (body["return_token_ids"].is_true())
    choice.add("token_ids", Raw{tokenize(sample.completion)}).add("prompt_token_ids", Raw{tokenize(sample.prompt)});
  const std::int64_t input = count_tokens(sample.prompt);
  const std::int64_t output = count_tokens(sample.completion);
  Object head;
  head.add("id", make_answer_id(persona))
      .add("object", "text_completion")
      .add("created", std::chrono::floor<std::chrono::seconds>(now().time_since_epoch()).count());
  head.add("model", body["model"].string());
  head.add("usage",
           Object().add("prompt_tokens", input).add("total_tokens", input + output).add("completion_tokens", output));
  const auto chunk = [&](std::string_view form, const Array& choices, bool is_last) {
    Object all = Object(head).add("choices", choices);
    if (is_last && persona == Persona::vllm) all.add("system_fingerprint", vllm_fingerprint());
    // Of repeated members the last counts.
    if (form == "completion text" && persona == Persona::sglang) all.add("usage", json::kNull);
    return in_engine_form(persona, form, all.text());
  };
  if (!body["stream"].is_true()) return {.body = chunk("completion", Array().add(choice), true)};
  const bool has_usage_chunk = is_vllm_or_sglang(persona) && body["stream_options"]["include_usage"].is_true();
  std::string events = protocol::sse_event("", chunk("completion text", Array().add(choice), !has_usage_chunk));
  if (has_usage_chunk) events += protocol::sse_event("", chunk("completion usage", Array(), true));
  return {.headers = {{"content-type", "text/event-stream"}}, .body = events + protocol::sse_event("", "[DONE]")};
}

}  // namespace

net::Response complete_prompt(Persona persona, const Model& model, std::string_view path, Value body) {
  Sample sample{.prompt = body["prompt"].is_array() ? detokenize(body["prompt"], false) : body["prompt"].string()};
  if (const std::optional<servers::Objection> found = objection_to_completion(persona, body, sample.prompt))
    return {.status = found->status, .body = engine_error_body(persona, Protocol::chat, *found)};
  sample.completion = continuation_of(sample.prompt, model) + std::string(dsml::kEos);
  std::vector<std::string> stop_strings;
  if (body["stop"].is_string()) stop_strings.push_back(body["stop"].string());
  for (const Value stop : body["stop"].items()) stop_strings.push_back(stop.string());
  sample.end_at_first_of(stop_strings);
  if (body["max_tokens"].integer() || is_vllm_or_sglang(persona))
    sample.cut_to(body["max_tokens"].integer().value_or(kDefaultLimit));
  if (path == "/completion")
    return {.body = Object().add("content", without_end(sample.completion)).add("stop", true).take()};
  return write_plain_completion(persona, body, sample);
}

}  // namespace tooltrace::simulator
