#include "servers/contract.hpp"

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "protocol/request_reader.hpp"
#include "protocol/request_writer.hpp"
#include "servers/refusal.hpp"
#include "servers/version.hpp"

namespace tooltrace::servers {
namespace {

/// vLLM's source of June 2026 and SGLang 0.5.18 refuse arguments that are not JSON. vLLM 0.36 and SGLang 0.5.23 do not.
bool parses_replayed_arguments(const Identity& identity) {
  const std::optional<Version> version = parse_version(identity.version);
  if (identity.server == "vllm") return version && *version < Version{0, 24, 0};
  return identity.server != "sglang" || (version && *version <= Version{0, 5, 18});
}

/// SGLang turns each protocol into Chat and renders that with DeepSeek's own converter, so it has the hosted API's
/// rules for tools and for their results. It does not have those for reasoning, tool_choice and sampling.
std::optional<Objection> by_deepseeks_converter(const Request& request) {
  std::vector<Message> history;
  history.reserve(request.history.size());
  for (const HistoryEntry& entry : request.history) history.push_back(*entry);
  std::string tools;
  for (const Tool& tool : request.tools->all()) {
    if (!request.may_call() || tool.is_built_in || tool.custom || !tool.name_space.empty()) continue;
    // Its Messages route adds a missing type.
    const bool is_as_sent =
        request.protocol == Protocol::messages ? tool.schema["type"].exists() : tool.schema.is_set();
    const std::string_view schema = is_as_sent ? tool.schema.raw() : R"({"type":"object"})";
    tools.append(tools.empty() ? "" : ",").append(protocol::write_tool(Protocol::chat, tool.name, "", schema));
  }
  std::string chat = protocol::write_request(Protocol::chat, "deepseek-v4-pro", history, tools);
  chat.insert(1, R"("thinking":{"type":"disabled"},)");
  const json::Document body(chat);
  std::optional<std::string> message =
      hosted_objection(protocol::read_request(Protocol::chat, chat), body.root(), false);
  if (!message) return std::nullopt;
  const Refusal kind = classify_refusal(400, *message);
  const bool is_shared = kind == Refusal::result_missing || kind == Refusal::result_without_call ||
                         kind == Refusal::id_repeated || kind == Refusal::tool_name || kind == Refusal::tool_schema;
  return is_shared ? std::optional(Objection{.message = std::move(*message), .type = "BadRequest"}) : std::nullopt;
}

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

std::optional<Objection> objection_of(const Identity& identity, const Request& request, json::Value body,
                                      bool is_beta) {
  const std::string_view server = identity.server;
  if (server == "deepseek") {
    std::optional<std::string> message = hosted_objection(request, body, is_beta);
    return message ? std::optional(Objection{400, std::move(*message)}) : std::nullopt;
  }
  if (!is_engine(server) && server != "ollama") return std::nullopt;
  if (server == "sglang" && request.protocol == Protocol::chat && request.stream &&
      body["return_token_ids"].is_true()) {
    return Objection{
        400,
        "return_token_ids is not supported with streaming on /v1/chat/completions. Please set stream=false "
        "when using return_token_ids=true.",
        "", "BadRequest"};
  }
  if (server == "llama.cpp" && !request.tools->empty()) {
    if (request.stream && body["logprobs"].is_true())
      return Objection{400, "logprobs is not supported with tools + stream"};
    if (body["grammar"].is_filled()) return Objection{400, "Cannot use custom grammar constraints with tools."};
  }
  if (server == "sglang" && parse_version(identity.version) >= Version{0, 5, 23})
    return by_deepseeks_converter(request);
  if (!parses_replayed_arguments(identity)) return std::nullopt;
  for (const HistoryEntry& entry : request.history) {
    for (const Call& call : entry->calls) {
      if (std::optional<Objection> found = to_replayed_arguments(server, call)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace tooltrace::servers
