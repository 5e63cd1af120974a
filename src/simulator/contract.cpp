#include "simulator/contract.hpp"

#include <fmt/core.h>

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

/// The router's provider is hosted DeepSeek, to which it gives the reasoning in the field that that reads.
Request as_routed(Request request) {
  for (HistoryEntry& entry : request.history) {
    if (entry->reasoning.field != ReasoningField::reasoning &&
        entry->reasoning.field != ReasoningField::reasoning_details)
      continue;
    auto copy = std::make_shared<Message>(*entry);
    copy->reasoning.field = ReasoningField::reasoning_content;
    entry.message = std::move(copy);
  }
  return request;
}

}  // namespace

std::optional<Objection> objection(const Order& order, std::size_t context_tokens) {
  if (std::optional<Objection> found = planted(order, context_tokens)) return found;
  return order.persona == Persona::openrouter
             ? servers::objection_of("deepseek", as_routed(order.request), order.body, false)
             : servers::objection_of(name_of(order.persona), order.request, order.body, order.is_beta);
}

}  // namespace tooltrace::simulator
