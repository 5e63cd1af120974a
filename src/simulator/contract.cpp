#include "simulator/contract.hpp"

#include <fmt/core.h>

#include "servers/hosted_contract.hpp"

namespace tooltrace::simulator {
namespace {

std::optional<Objection> planted(const Order& order, std::size_t context_tokens) {
  const Faults& faults = order.faults;
  if (faults.has(Fault::rate_limit)) return Objection{429, "Rate limit reached for requests"};
  if (faults.has(Fault::server_error))
    return Objection{500, R"(Invalid diff: '{"path":' not found at start of '{"paths":')"};
  if (faults.has(Fault::tools_not_enabled) && order.request.may_call())
    return Objection{400, R"("auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set)"};
  if (faults.has(Fault::context_limit)) {
    return Objection{400,
                     fmt::format("This model's maximum context length is {} tokens. However, you requested {} tokens.",
                                 context_tokens / 2, context_tokens)};
  }
  if (faults.has(Fault::refuses_token_ids) &&
      (order.asks("return_token_ids") || order.asks("return_output_ids_in_sglext")))
    return Objection{400, "Extra inputs are not permitted"};
  return std::nullopt;
}

std::optional<Objection> to_replayed_arguments(Persona persona, const Call& call) {
  const json::Document arguments(persona == Persona::vllm ? call.json() : call.arguments);
  if (call.custom || arguments.root().is_object()) return std::nullopt;
  if (persona == Persona::sglang) {
    return Objection{400, fmt::format("Assistant tool call function.arguments must be {}.",
                                      arguments.error() ? "valid JSON" : "a JSON object")};
  }
  if (!arguments.error()) return std::nullopt;
  if (persona == Persona::llama)
    return Objection{500, fmt::format("Failed to parse tool call arguments as JSON: {}", arguments.error()->cause)};
  return Objection{400, persona == Persona::ollama
                            ? "invalid tool call arguments"
                            : fmt::format("Expecting value: line 1 column {0} (char {0})", arguments.error()->offset)};
}

std::optional<Objection> of_own_engine(const Order& order) {
  const Request& request = order.request;
  if (order.persona == Persona::sglang && request.stream && order.asks("return_token_ids")) {
    return Objection{
        400,
        "return_token_ids is not supported with streaming on /v1/chat/completions. Please set stream=false "
        "when using return_token_ids=true."};
  }
  if (order.persona == Persona::llama && !request.tools->empty()) {
    if (request.stream && order.asks("logprobs"))
      return Objection{400, "logprobs is not supported with tools + stream"};
    if (order.body["grammar"].is_filled()) return Objection{400, "Cannot use custom grammar constraints with tools."};
  }
  for (const HistoryEntry& entry : request.history) {
    for (const Call& call : entry->calls) {
      if (std::optional<Objection> found = to_replayed_arguments(order.persona, call)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Objection> objection(const Order& order, std::size_t context_tokens) {
  if (std::optional<Objection> found = planted(order, context_tokens)) return found;
  // The router's provider is hosted DeepSeek.
  if (order.persona != Persona::deepseek && order.persona != Persona::openrouter) return of_own_engine(order);
  std::optional<std::string> message =
      servers::hosted_objection(order.request, order.body, {order.is_beta, order.persona == Persona::openrouter});
  return message ? std::optional(Objection{400, std::move(*message)}) : std::nullopt;
}

}  // namespace tooltrace::simulator
