#include "simulator/dressing.hpp"

#include "protocol/spelling.hpp"
#include "protocol/sse.hpp"
#include "simulator/tokens.hpp"

namespace tooltrace::simulator {
namespace {

using json::Array;
using json::Object;
using json::Raw;
using json::Value;

Object chunk_like(Value chunk) {
  Object copy;
  for (const std::string_view key : {"id", "object", "created", "model"}) copy.add(key, Raw{chunk[key].raw()});
  return copy;
}

}  // namespace

Dressing::Dressing(const Order& order, const Sample& sample) : order_(order), sample_(sample) {
  if (is_vllm_or_sglang(order.persona)) engine_.emplace(order, sample);
}

void Dressing::add_events(std::string_view events, std::string_view raw) {
  if (engine_) {
    engine_->add_raw(raw);
    const std::string chunk = events.empty() ? engine_->held_back_chunk() : "";
    if (!chunk.empty()) out_ += protocol::sse_event("", chunk);
  }
  if (out_.empty() && order_.persona == Persona::openrouter) out_ = ": OPENROUTER PROCESSING\n\n";
  if (out_.empty() && order_.persona == Persona::deepseek) out_ = ": keep-alive\n\n";
  protocol::SseSplitter splitter;
  while (const auto event = splitter.next(events)) add_event(event->name, event->data.value_or(""));
}

void Dressing::add_event(std::string_view name, std::string_view data) {
  if (data == "[DONE]") {
    if (engine_) trailers_ = engine_->last_chunks();
    for (const std::string& trailer : trailers_) out_ += protocol::sse_event("", trailer);
  }
  if (const std::string dressed = dress(data); !dressed.empty()) out_ += protocol::sse_event(name, dressed);
  if (order_.persona == Persona::deepseek && name == "content_block_start" && contains(data, R"("index":0)"))
    out_ += protocol::event_of(protocol::typed("ping"));
}

void Dressing::add_whole(std::string_view body) {
  if (engine_) engine_->add_raw(sample_.completion);
  // The hosted API keeps a client waiting with blank lines.
  out_ = (order_.persona == Persona::deepseek ? "\n" : "") + dress(body);
}

std::string Dressing::dress(std::string_view data) {
  const json::Document document(data);
  json::Splice splice(data);
  spoil(document.root(), splice);
  if (engine_) return engine_->convert(splice.apply());
  if (document["choices"].is_filled()) dress_chat(document.root(), splice);
  is_first_ = false;
  return splice.apply();
}

void Dressing::spoil(Value body, json::Splice& splice) const {
  const Value finish = body["choices"].at(0)["finish_reason"];
  if (order_.faults.has(Fault::unknown_finish)) {
    for (const Value reason : {finish, body["stop_reason"], body["delta"]["stop_reason"]}) {
      if (finish_from(reason.string()) == Finish::calls) splice.replace(reason, R"("eos_token")");
    }
    const Value response = is_stream() ? body["response"] : body;
    if (response["status"].is("completed") && contains(body.raw(), R"("call_id")"))
      splice.set(response, "status", R"("eos_token")");
  } else if (order_.persona == Persona::vllm && order_.request.tool_choice == ToolChoice::named &&
             finish.is("tool_calls")) {
    splice.replace(finish, R"("stop")");
  }
  const Value call = message_in(body)["tool_calls"].at(0);
  if (order_.faults.has(Fault::empty_delta_fields) && call.exists() && !call["id"].exists()) {
    splice.set(call, "id", R"("")");
    splice.set(call["function"], "name", R"("")");
  }
}

void Dressing::dress_chat(Value chunk, json::Splice& splice) {
  if (order_.persona == Persona::deepseek) {
    dress_as_deepseek(chunk, splice);
    return;
  }
  if (order_.persona == Persona::llama) {
    dress_as_llama(chunk, splice);
  } else if (order_.persona == Persona::openrouter) {
    dress_as_router(chunk, splice);
  } else {
    splice.set(chunk, "system_fingerprint", R"("fp_ollama")");
  }
  if (is_stream() && chunk["usage"].exists()) move_usage(chunk, splice);
}

void Dressing::move_usage(Value chunk, json::Splice& splice) {
  splice.remove(chunk, chunk["usage"]);
  Array choices;
  if (order_.persona == Persona::openrouter) {
    const Raw reason{chunk["choices"].at(0)["finish_reason"].raw()};
    choices.add(Object()
                    .add("index", 0)
                    .add("delta", Object().add("content", ""))
                    .add("finish_reason", reason)
                    .add("native_finish_reason", reason));
  } else if (!order_.body["stream_options"]["include_usage"].is_true()) {
    return;
  }
  trailers_.push_back(chunk_like(chunk).add("choices", choices).add("usage", Raw{chunk["usage"].raw()}).take());
}

void Dressing::dress_as_deepseek(Value chunk, json::Splice& splice) const {
  const Value message = message_in(chunk);
  const Value usage = chunk["usage"];
  if (usage.exists()) {
    splice.set(usage, "prompt_cache_hit_tokens", "0");
    splice.set(usage, "prompt_cache_miss_tokens", usage["prompt_tokens"].raw());
  } else if (order_.body["stream_options"]["include_usage"].is_true()) {
    splice.set(chunk, "usage", "null");
  }
  if (!is_stream()) {
    std::size_t index = 0;
    for (const Value call : message["tool_calls"].items()) splice.set(call, "index", std::to_string(index++));
    return;
  }
  if (usage.exists()) splice.set(message, "content", R"("")");
  if (order_.request.thinking == false) return;
  // The unused field is null, which some SDKs then take for the text.
  splice.set(message, message["reasoning_content"].exists() ? "content" : "reasoning_content", "null");
}

void Dressing::dress_as_llama(Value chunk, json::Splice& splice) const {
  const Value message = message_in(chunk);
  splice.set(chunk, "system_fingerprint", json::quote(version_of(order_.persona)));
  if (is_stream() && is_first_) splice.set(message, "content", "null");
  if (!is_stream() && message["tool_calls"].exists())
    splice.set(message, "content", json::quote(message["content"].string() + "\n\n"));
  if (!is_stream() && order_.asks("logprobs"))
    splice.set(chunk["choices"].at(0), "logprobs", logprobs_of(sample_.completion));
  if (!chunk["usage"].exists()) return;
  splice.set(chunk, "timings",
             Object()
                 .add("prompt_n", count_tokens(sample_.prompt))
                 .add("predicted_n", count_tokens(sample_.completion))
                 .text());
  if (!order_.asks("verbose")) return;
  splice.set(
      chunk, "__verbose",
      Object().add("content", is_stream() ? "" : without_end(sample_.completion)).add("prompt", sample_.prompt).text());
}

void Dressing::dress_as_router(Value chunk, json::Splice& splice) const {
  const Value choice = chunk["choices"].at(0);
  const Value message = message_in(chunk);
  const Value reasoning = message["reasoning"];
  splice.set(chunk, "provider", R"("DeepSeek")");
  splice.set(choice, "native_finish_reason", choice["finish_reason"].raw());
  if (is_stream() && is_first_ && order_.body["debug"]["echo_upstream_body"].is_true())
    splice.set(chunk, "debug", Object().add("echo_upstream_body", order_.body.raw()).text());
  if (order_.body["reasoning"]["exclude"].is_true()) {
    splice.remove(message, reasoning);
  } else if (reasoning.is_filled()) {
    const Object detail =
        protocol::typed("reasoning.text").add("text", Raw{reasoning.raw()}).add("format", "unknown").add("index", 0);
    splice.set(message, "reasoning_details", Array().add(detail).text());
  }
}

}  // namespace tooltrace::simulator
