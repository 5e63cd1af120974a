#include "simulator/contract.hpp"

#include <fmt/core.h>

#include "simulator/engine_errors.hpp"

namespace tooltrace::simulator {
namespace {

std::optional<Objection> planted(const Order& order, std::size_t context_tokens) {
  const Faults& faults = order.faults;
  if (faults.has(Fault::rate_limit)) return Objection{429, "Rate limit reached for requests"};
  if (faults.has(Fault::server_error))
    return Objection{500, R"(Invalid diff: '{"path":' not found at start of '{"paths":')"};
  if (faults.has(Fault::tools_not_enabled) && order.request.may_call())
    return Objection{400, R"("auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set)"};
  if (faults.has(Fault::context_limit) || context_tokens > kContextTokens) {
    return Objection{
        400, fmt::format("This model's maximum context length is {} tokens. However, you requested {} tokens.",
                         faults.has(Fault::context_limit) ? context_tokens / 2 : kContextTokens, context_tokens)};
  }
  if (faults.has(Fault::refuses_token_ids) &&
      (order.asks("return_token_ids") || order.asks("return_output_ids_in_sglext")))
    return Objection{400, "Extra inputs are not permitted"};
  return std::nullopt;
}

}  // namespace

std::optional<Objection> objection(const Order& order, std::size_t context_tokens) {
  if (std::optional<Objection> found = planted(order, context_tokens)) return found;
  if (std::optional<Objection> found = is_vllm_or_sglang(order.persona) ? engine_objection(order) : std::nullopt)
    return found;
  if (order.persona != Persona::openrouter)
    return servers::objection_of(identity_of(order.persona), order.request, order.body, order.is_beta);
  // The router's provider is hosted DeepSeek.
  const std::optional<std::string> message = servers::routed_objection(order.request, order.body);
  return message ? std::optional(Objection{400, *message}) : std::nullopt;
}

}  // namespace tooltrace::simulator
