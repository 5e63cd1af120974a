#include "simulator/engine_answer.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "simulator/engine_forms.hpp"
#include "simulator/tokens.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {
namespace {

using json::Array;
using json::Object;
using json::Raw;
using json::Value;

std::string raw_messages(std::string_view text, std::string_view tokens) {
  return Array()
      .add(Object().add("message", text).add("tokens", Raw{tokenize(tokens)}).add("type", "raw_message_tokens"))
      .take();
}

}  // namespace

std::string stop_cause(Persona persona, const Sample& sample) {
  if (!sample.stop_string.empty()) return json::quote(sample.stop_string);
  // SGLang names the id of EOS.
  return persona == Persona::sglang && !sample.is_cut ? "1" : "null";
}

std::string EngineAnswer::convert(std::string_view data) {
  const json::Document document(data);
  const Value body = document.root();
  if (!body.is_object()) return std::string(data);
  if (order_.request.protocol == Protocol::chat) return convert_chat(body);
  if (order_.request.protocol == Protocol::messages) return convert_messages(body);
  return is_stream() ? convert_responses_event(body) : convert_response(body);
}

std::string EngineAnswer::held_back_chunk() {
  if (!is_vllm_ || !order_.asks("return_token_ids") || chunk_head_.empty()) return "";
  // The last tokens come with the finish reason.
  if (generated_bytes_ == sample_.completion.size()) return "";
  return convert(Object(chunk_head_).add("choices", Raw{R"([{"index":0,"delta":{}}])"}).text());
}

std::vector<std::string> EngineAnswer::last_chunks() const {
  std::vector<std::string> chunks;
  const auto chunk = [this] { return Object(chunk_head_).add("choices", Array()); };
  if (const Object ids = token_extension(); !ids.empty())
    chunks.push_back(chunk().add("usage", json::kNull).add("sglext", ids).take());
  if (order_.body["stream_options"]["include_usage"].is_true()) {
    const Object usage = chunk().add("usage", Raw{usage_}).add("system_fingerprint", vllm_fingerprint());
    chunks.push_back(in_engine_form(order_.persona, "chat usage", usage.text()));
  }
  return chunks;
}

Object EngineAnswer::token_extension() const {
  Object ids;
  if (is_vllm_) return ids;
  if (order_.asks("return_input_ids_in_sglext")) ids.add("input_ids", Raw{tokenize(sample_.prompt)});
  if (order_.asks("return_output_ids_in_sglext")) ids.add("output_ids", Array().add(Raw{tokenize(sample_.completion)}));
  return ids;
}

std::string EngineAnswer::convert_chat(Value chunk) {
  json::Splice splice(chunk.raw());
  const Value choice = chunk["choices"].at(0);
  const Value message = choice[is_stream() ? "delta" : "message"];
  const bool has_calls = message["tool_calls"].exists();
  std::string_view form = has_calls ? "chat call" : "chat text";
  convert_chat_message(message, splice);
  add_chat_tokens(chunk, splice);
  if (chunk_head_.empty()) {
    form = "chat first";
    for (const std::string_view key : {"id", "object", "created", "model"}) chunk_head_.add(key, Raw{chunk[key].raw()});
  }
  if (chunk["usage"].exists()) {
    form = is_stream() ? "chat last" : "chat";
    json::Splice usage(chunk["usage"].raw());
    usage.remove(chunk["usage"], chunk["usage"]["prompt_tokens_details"]);
    usage_ = usage.apply();
    splice.replace(chunk["usage"], usage_);
    splice.set(choice, is_vllm_ ? "stop_reason" : "matched_stop",
               !is_vllm_ && has_calls ? "null" : stop_cause(order_.persona, sample_));
    if (!order_.body["stream_options"]["include_usage"].is_true())
      splice.set(chunk, "system_fingerprint", json::quote(vllm_fingerprint()));
  }
  return in_engine_form(order_.persona, form, splice.apply());
}

void EngineAnswer::convert_chat_message(Value message, json::Splice& splice) const {
  const Value reasoning = message[name_of(field_emitted_by(order_.persona))];
  if (!reasoning.is_filled() || (is_vllm_ && order_.body["include_reasoning"].is_false()))
    splice.remove(message, reasoning);
  if (is_vllm_ && !is_stream() && message["content"].is("") && !order_.request.forces_call())
    splice.remove(message, message["content"]);
  std::size_t index = 0;
  for (const Value call : message["tool_calls"].items()) {
    if (!is_vllm_) {
      splice.set(call, "type", R"("function")");
      if (!is_stream()) splice.set(call, "index", std::to_string(index++));
    } else if (is_stream() && call["id"].is_filled()) {
      splice.remove(call["function"], call["function"]["arguments"]);
    }
  }
}

void EngineAnswer::add_chat_tokens(Value chunk, json::Splice& splice) {
  const Value choice = chunk["choices"].at(0);
  const bool is_first = chunk_head_.empty();
  if (is_first && order_.asks("return_prompt_text")) splice.set(chunk, "prompt_text", json::quote(sample_.prompt));
  if (!is_stream() && !token_extension().empty()) splice.set(chunk, "sglext", token_extension().text());
  if (!is_stream() && order_.asks("logprobs")) splice.set(choice, "logprobs", logprobs_of(sample_.completion));
  if (!order_.asks("return_token_ids")) return;
  if (is_first) splice.set(is_vllm_ ? chunk : choice, "prompt_token_ids", tokenize(sample_.prompt));
  if (!is_first || !is_stream())
    splice.set(choice, is_vllm_ ? "token_ids" : "response_token_ids", tokenize(std::exchange(unreported_, "")));
}

std::string EngineAnswer::convert_messages(Value body) const {
  if (!is_vllm_ && body["delta"]["type"].is("signature_delta")) return "";
  json::Splice splice(body.raw());
  splice.remove(body["content_block"], body["content_block"]["signature"]);
  if (!body["stop_sequence"].is_set()) splice.remove(body, body["stop_sequence"]);
  if (const Value usage = body["message"]["usage"]; usage.exists())
    splice.set(usage, "input_tokens", std::to_string(count_tokens(sample_.prompt)));
  return in_engine_form(order_.persona, is_stream() ? body["type"].string() : "messages", splice.apply());
}

std::string EngineAnswer::convert_item(Value item) const {
  json::Splice splice(item.raw());
  if (is_vllm_ && item["type"].is("reasoning")) {
    if (!is_stream()) splice.remove(item, item["status"]);
    if (!item["content"].is_filled()) splice.remove(item, item["content"]);
  }
  if (item["type"].is("function_call") && !item["status"].is("in_progress"))
    splice.set(item, "status", is_vllm_ && sample_.is_cut ? R"("incomplete")" : R"("completed")");
  if (!is_vllm_ && item["type"].is("message"))
    splice.set(item, "phase",
               order_.request.may_call() && contains(sample_.completion, dsml::kDsml) ? R"("commentary")"
                                                                                      : R"("final_answer")");
  if (const Value part = item["content"].at(0);
      !is_vllm_ && part["type"].is("output_text") && order_.includes_logprobs()) {
    const std::string logprobs = logprobs_of(sample_.completion);
    const json::Document entries(logprobs);
    splice.set(part, "logprobs", entries["content"].raw());
  }
  const std::string list = in_engine_form(order_.persona, "items", "[" + splice.apply() + "]");
  return list.substr(1, list.size() - 2);
}

std::string EngineAnswer::convert_response(Value response) const {
  json::Splice splice(response.raw());
  for (const Value item : response["output"].items()) splice.replace(item, convert_item(item));
  for (const std::string_view key :
       {"tools", "tool_choice", "parallel_tool_calls", "instructions", "temperature", "top_p", "store"}) {
    if (order_.body[key].is_set()) splice.set(response, key, order_.body[key].raw());
  }
  const Value reasoning = order_.body["reasoning"];
  if (is_vllm_) {
    splice.set(response, "reasoning", reasoning.is_set() ? reasoning.raw() : "null");
  } else {
    splice.set(response, "reasoning", reasoning.is_set() && !reasoning["effort"].is("none") ? reasoning.raw() : "{}");
  }
  if (is_vllm_ || order_.request.max_tokens) {
    const std::int64_t room = static_cast<std::int64_t>(kContextTokens) - count_tokens(sample_.prompt);
    splice.set(response, "max_output_tokens", std::to_string(order_.request.max_tokens.value_or(room)));
  }
  const auto is_message = [](Value item) { return item["type"].is("message"); };
  if (!is_vllm_ && response["output"].is_filled() && std::ranges::all_of(response["output"].items(), is_message))
    splice.set(response, "text", R"({"format":{"type":"text"}})");
  if (!response["usage"].exists()) {
    splice.set(response, "usage", "null");
  } else if (order_.asks("enable_response_messages")) {
    splice.set(response, "input_messages", raw_messages(sample_.prompt, sample_.prompt));
    splice.set(response, "output_messages", raw_messages(without_end(sample_.completion), sample_.completion));
  }
  return in_engine_form(order_.persona, "responses", splice.apply());
}

std::string EngineAnswer::convert_responses_event(Value event) const {
  json::Splice splice(event.raw());
  if (event["response"].exists()) splice.replace(event["response"], convert_response(event["response"]));
  if (event["item"].exists()) splice.replace(event["item"], convert_item(event["item"]));
  if (event["type"].string().starts_with("response.output_text.")) splice.set(event, "logprobs", "[]");
  if (event["part"]["type"].is("output_text"))
    splice.set(event["part"], "logprobs", is_vllm_ && event["type"].is("response.content_part.added") ? "[]" : "null");
  return splice.apply();
}

}  // namespace tooltrace::simulator
