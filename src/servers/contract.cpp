#include "servers/contract.hpp"

#include <fmt/core.h>

#include "servers/profile.hpp"

namespace tooltrace::servers {
namespace {

std::optional<Objection> to_replayed_arguments(std::string_view server, const Call& call) {
  const json::Document arguments(server == "vllm" ? call.json() : call.arguments);
  if (call.custom || arguments.root().is_object()) return std::nullopt;
  if (server == "sglang") {
    return Objection{400, fmt::format("Assistant tool call function.arguments must be {}.",
                                      arguments.error() ? "valid JSON" : "a JSON object")};
  }
  if (!arguments.error()) return std::nullopt;
  if (server == "llama.cpp")
    return Objection{500, fmt::format("Failed to parse tool call arguments as JSON: {}", arguments.error()->cause)};
  if (server == "ollama") return Objection{400, "invalid tool call arguments"};
  return Objection{400, fmt::format("Expecting value: line 1 column {} (char {})", arguments.error()->offset + 1,
                                    arguments.error()->offset)};
}

}  // namespace

std::optional<Objection> objection_of(std::string_view server, const Request& request, json::Value body, bool is_beta) {
  if (server == "deepseek") {
    std::optional<std::string> message = hosted_objection(request, body, is_beta);
    return message ? std::optional(Objection{400, std::move(*message)}) : std::nullopt;
  }
  if (!is_engine(server) && server != "ollama") return std::nullopt;
  if (server == "sglang" && request.stream && body["return_token_ids"].is_true()) {
    return Objection{
        400,
        "return_token_ids is not supported with streaming on /v1/chat/completions. Please set stream=false "
        "when using return_token_ids=true."};
  }
  if (server == "llama.cpp" && !request.tools->empty()) {
    if (request.stream && body["logprobs"].is_true())
      return Objection{400, "logprobs is not supported with tools + stream"};
    if (body["grammar"].is_filled()) return Objection{400, "Cannot use custom grammar constraints with tools."};
  }
  for (const HistoryEntry& entry : request.history) {
    for (const Call& call : entry->calls) {
      if (std::optional<Objection> found = to_replayed_arguments(server, call)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace tooltrace::servers
