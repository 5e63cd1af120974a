#include "simulator/engine_errors.hpp"

#include <fmt/core.h>

#include <array>

#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {
namespace {

using servers::Objection;

constexpr std::string_view kValidationError = "1 validation error:";

Objection about_parameter(std::string_view member, std::string_view text) {
  return {400, fmt::format("{} (parameter={})", text, member), std::string(member)};
}

/// `texts` are for Chat, Messages and Responses.
std::string for_protocol(const Request& request, const std::array<std::string_view, 3>& texts) {
  return fmt::format(fmt::runtime(texts.at(static_cast<std::size_t>(request.protocol))), request.chosen_tool);
}

bool names_unknown_tool(const Request& request) {
  return request.tool_choice == ToolChoice::named && request.tools->find(request.chosen_tool) == nullptr;
}

std::optional<Objection> vllm_objection(const Request& request, json::Value body) {
  if (request.protocol == Protocol::chat && body["stream_options"].is_filled() && !request.stream)
    return about_parameter("stream_options", "Stream options can only be defined when `stream=True`.");
  if (request.protocol == Protocol::messages && request.max_tokens &&
      body["thinking"]["budget_tokens"].integer().value_or(0) >= *request.max_tokens)
    return validation_error(Persona::vllm, "thinking", "thinking.budget_tokens must be less than max_tokens");
  if (request.forces_call() && request.tools->empty() && request.protocol != Protocol::messages) {
    return about_parameter("tool_choice", request.protocol == Protocol::chat
                                              ? "When using `tool_choice`, `tools` must be set."
                                              : "Tool choice 'required' must be specified with 'tools' parameter.");
  }
  if (names_unknown_tool(request)) {
    return about_parameter(
        "tool_choice",
        for_protocol(request, {"The tool `{}` specified in `tool_choice` does not match any of the specified `tools`",
                               "The tool with name '{}' is not found in the tools list.",
                               "Tool choice 'function' not found in 'tools' parameter."}));
  }
  if (request.continues_on_server) {
    return Objection{404, fmt::format("Response with id '{}' not found.", body["previous_response_id"].string()),
                     "response_id"};
  }
  if (request.history.empty()) return about_parameter("messages", "messages must be a non-empty list.");
  return std::nullopt;
}

std::optional<Objection> sglang_objection(const Order& order) {
  const Request& request = order.request;
  const bool is_responses = request.protocol == Protocol::responses;
  if (is_responses && request.stream && order.includes_logprobs())
    return Objection{400, "logprobs are not supported in streaming mode", "logprobs"};
  if (request.continues_on_server) {
    return Objection{400, "Response store is disabled. Stateful Responses require --enable-response-store.",
                     "previous_response_id"};
  }
  if (request.history.empty())
    return Objection{400, is_responses ? "Empty input messages" : "Messages cannot be empty."};
  if (request.tool_choice == ToolChoice::required && request.tools->empty()) {
    return Objection{
        400, for_protocol(request, {"Tools cannot be empty if tool choice is set to required.",
                                    "tool_choice='any' requires at least one custom tool",
                                    R"(tool_choice="required" requires at least one tool with type="function")"})};
  }
  if (!names_unknown_tool(request)) return std::nullopt;
  return Objection{400,
                   for_protocol(request, {"Tool '{}' not found in tools list.",
                                          "tool_choice references tool '{}' but it is not in the forwarded tools list",
                                          "Tool '{}' is not declared in tools"}),
                   is_responses ? "tool_choice" : ""};
}

}  // namespace

Objection validation_error(Persona persona, std::string_view member, std::string_view complaint) {
  return {400, fmt::format("{}\n  {{'loc': 'body.{}', 'msg': '{}'}}", kValidationError, member, complaint),
          persona == Persona::vllm ? fmt::format("body.{}", member) : ""};
}

std::optional<Objection> engine_objection(const Order& order) {
  const Protocol protocol = order.request.protocol;
  const std::string_view key = protocol::wire_of(protocol).history_key;
  const json::Value history = order.body[key];
  if (!history.is_array() && (protocol != Protocol::responses || !history.is_string())) {
    const std::string_view complaint = history.exists() ? "Input should be a valid list" : "Field required";
    if (order.persona == Persona::sglang && protocol == Protocol::messages)
      return Objection{400, fmt::format("{}: {}", key, complaint)};
    if (order.persona == Persona::vllm && protocol == Protocol::chat && history.integer())
      return Objection{400, "'int' object is not iterable"};
    return validation_error(order.persona, key, complaint);
  }
  return order.persona == Persona::vllm ? vllm_objection(order.request, order.body) : sglang_objection(order);
}

std::optional<Objection> objection_to_limit(Persona persona, std::string_view member, std::int64_t limit,
                                            std::int64_t prompt_tokens) {
  constexpr auto kContext = static_cast<std::int64_t>(kContextTokens);
  if (persona == Persona::vllm) {
    // It lowers a limit that fits the context but not beside the prompt.
    if (limit < 1) return about_parameter("max_tokens", fmt::format("max_tokens must be at least 1, got {}.", limit));
    if (limit <= kContext) return std::nullopt;
    return about_parameter(
        member, fmt::format("{}={} cannot be greater than max_model_len={}. Please request fewer output tokens.",
                            member, limit, kContext));
  }
  if (persona != Persona::sglang || limit <= kContext - prompt_tokens) return std::nullopt;
  if (limit > kContext && member == "max_completion_tokens") {
    return Objection{400, fmt::format("{} is too large: {}.This model supports at most {} completion tokens.", member,
                                      limit, kContext)};
  }
  return Objection{
      400, fmt::format("Requested token count exceeds the model's maximum context length of {} tokens. You requested a "
                       "total of {} tokens: {} tokens from the input messages and {} tokens for the completion. Please "
                       "reduce the number of tokens in the input messages or the completion to fit within the limit.",
                       kContext, static_cast<std::uint64_t>(limit) + static_cast<std::uint64_t>(prompt_tokens),
                       prompt_tokens, limit)};
}

std::string engine_error_body(Persona persona, Protocol protocol, const Objection& objection) {
  const bool is_validation = objection.message.starts_with(kValidationError);
  const bool is_servers_fault = objection.status >= 500;
  if (protocol == Protocol::messages && !is_validation)
    return protocol::write_error(protocol, is_servers_fault ? "api_error" : "invalid_request_error", objection.message);
  const bool is_flat = persona == Persona::sglang && protocol != Protocol::responses;
  std::string_view type = is_validation ? "Bad Request" : "BadRequestError";
  if (persona == Persona::sglang && !is_flat) type = "invalid_request_error";
  if (is_flat && !objection.type.empty()) type = objection.type;
  json::Object error;
  if (is_flat) error.add("object", "error");
  error.add("message", objection.message).add("type", is_servers_fault ? "InternalServerError" : type);
  error.add("param", json::Raw{objection.parameter.empty() ? "null" : json::quote(objection.parameter)});
  error.add("code", objection.status);
  return is_flat ? error.take() : json::Object().add("error", error).take();
}

}  // namespace tooltrace::simulator
