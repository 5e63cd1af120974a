#include "simulator/generation.hpp"

#include <chrono>
#include <string_view>
#include <utility>

#include "protocol/spelling.hpp"
#include "simulator/contract.hpp"
#include "simulator/dressing.hpp"
#include "simulator/engine_errors.hpp"
#include "simulator/parser.hpp"
#include "simulator/tokens.hpp"
#include "support/crypto.hpp"
#include "support/time.hpp"

namespace tooltrace::simulator {
namespace {

using Ending = Delivery::Ending;

constexpr std::string_view kEngineFailure = "The engine ran out of memory";

Generated refusal(const Order& order, const Objection& objection) {
  return {{net::Response{.status = objection.status,
                         .body = is_vllm_or_sglang(order.persona)
                                     ? engine_error_body(order.persona, order.request.protocol, objection)
                                     : error_body(order.persona, objection.status, objection.message)}}};
}

/// The name under which the server's error speaks of the output limit.
std::string_view limit_member(const Order& order) {
  if (order.request.protocol == Protocol::responses) return "max_output_tokens";
  const bool keeps_old_name = order.persona == Persona::vllm && order.request.protocol == Protocol::chat &&
                              !order.body["max_completion_tokens"].is_set();
  return keeps_old_name ? "max_tokens" : "max_completion_tokens";
}

std::string error_event(const Order& order) {
  if (order.request.protocol != Protocol::chat) {
    return protocol::event_of(
        protocol::typed("error").add("error", protocol::typed("api_error").add("message", kEngineFailure)));
  }
  if (order.persona == Persona::deepseek) {
    return protocol::sse_event(
               "", R"({"choices":[{"index":0,"delta":{},"finish_reason":"insufficient_system_resource"}]})") +
           protocol::sse_event("", "[DONE]");
  }
  std::string error = error_body(order.persona, 500, kEngineFailure);
  if (order.persona == Persona::sglang) error = json::Object().add("error", json::Raw{error}).take();
  if (order.persona == Persona::openrouter)
    error.insert(1, R"("choices":[{"index":0,"delta":{},"finish_reason":"error"}],)");
  return protocol::sse_event("", error) + (order.persona == Persona::llama ? "" : protocol::sse_event("", "[DONE]"));
}

void break_off(const Order& order, Delivery& delivery) {
  std::string& body = delivery.response->body;
  const bool has_error = order.faults.has(Fault::error_in_stream);
  if (order.faults.has(Fault::cut_stream)) delivery.ending = Ending::closes;
  if (order.faults.has(Fault::stall)) delivery.ending = Ending::hangs;
  if (delivery.ending == Ending::whole && !has_error) return;
  body.resize(order.request.stream ? body.rfind("\n\n", body.size() / 3) + 2 : body.size() / 2);
  if (has_error)
    body = order.request.stream ? body + error_event(order) : error_body(order.persona, 500, kEngineFailure);
}

}  // namespace

std::string write_answer(const Order& order, const Sample& sample) {
  const Request& request = order.request;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now().time_since_epoch()).count();
  // vLLM and SGLang open no block or item for reasoning that stays empty.
  const bool has_reasoning =
      sample.parsing.thinking && (request.protocol == Protocol::chat || !is_vllm_or_sglang(order.persona));
  std::string written;
  const auto writer =
      protocol::AnswerWriter::create(request.protocol,
                                     {request.stream, make_answer_id(order.persona, request.protocol), request.model,
                                      seconds, has_reasoning, field_emitted_by(order.persona)},
                                     written);
  Dressing dressing(order, sample);
  parse_sample(order, sample, *writer, [&](std::string_view raw) {
    if (request.stream) dressing.add_events(std::exchange(written, ""), raw);
  });
  if (request.stream) {
    dressing.add_events(written, "");
  } else {
    dressing.add_whole(written);
  }
  return dressing.take();
}

Generated generate(const Order& order, const Model& model, std::size_t context_tokens) {
  if (order.faults.has(Fault::no_answer)) return {{.ending = Ending::closes}};
  if (order.faults.has(Fault::silence)) return {{.ending = Ending::hangs}};
  if (const std::optional<Objection> found = objection(order, context_tokens)) return refusal(order, *found);
  serving::Rendering rendering = render_prompt(order);
  if (rendering.refusal) return refusal(order, {400, *rendering.refusal});
  if (const auto limit = order.request.max_tokens) {
    if (const auto found =
            objection_to_limit(order.persona, limit_member(order), *limit, count_tokens(rendering.prompt)))
      return refusal(order, *found);
  }
  if (order.persona == Persona::ollama && order.asks("_debug_render_only")) {
    return {{net::Response{
        .body = json::Object().add("_debug_info", json::Object().add("rendered_template", rendering.prompt)).take()}}};
  }
  Generated generated{.sample = take_sample(order, std::move(rendering), model)};
  net::Response& response = generated.delivery.response.emplace();
  response.body = write_answer(order, *generated.sample);
  if (order.request.stream) response.headers = {{"content-type", "text/event-stream"}};
  if (order.persona == Persona::deepseek)
    response.headers.push_back({"x-deepseek-request-id", make_answer_id(order.persona)});
  if (order.persona == Persona::openrouter)
    response.headers.push_back({"x-generation-id", make_answer_id(order.persona)});
  break_off(order, generated.delivery);
  return generated;
}

}  // namespace tooltrace::simulator
