// Hosted DeepSeek's refusals: first the shape of the body, then the rules of its protocol.
#include <fmt/core.h>

#include "json/write.hpp"
#include "servers/contract.hpp"
#include "servers/hosted_rules.hpp"
#include "servers/profile.hpp"

namespace tooltrace::servers {
namespace {

using json::Value;

struct HostedPath {
  const shape::Shape& (*shape)();
  void (*check)(Value body, const hosted::Context& context);
};

HostedPath hosted_path(Protocol protocol) {
  if (protocol == Protocol::chat) return {hosted::chat_shape, hosted::check_chat};
  if (protocol == Protocol::messages) return {hosted::messages_shape, hosted::check_messages};
  return {hosted::responses_shape, hosted::check_responses};
}

std::optional<std::string> first_hosted_fault(Protocol protocol, Value body, const hosted::Context& context) {
  const HostedPath path = hosted_path(protocol);
  if (!context.is_routed || !body.is_object()) {
    if (const std::optional<shape::Mismatch> mismatch = path.shape()(body)) {
      return fmt::format("Failed to deserialize the JSON body into the target type: {}{}",
                         mismatch->path.empty() ? "" : mismatch->path.substr(1) + ": ", mismatch->cause);
    }
  }
  try {
    path.check(body, context);
    return std::nullopt;
  } catch (hosted::Refused& refused) {
    return std::move(refused.message);
  }
}

/// A request's `tool_choice`, as its protocol writes it.
std::string written_choice(const Request& request) {
  const bool is_messages = request.protocol == Protocol::messages;
  json::Object choice;
  if (request.tool_choice == ToolChoice::named) {
    const json::Object name = json::Object().add("name", request.chosen_tool);
    choice.add("type", is_messages ? "tool" : "function");
    return (request.protocol == Protocol::chat ? choice.add("function", name) : choice.add("name", request.chosen_tool))
        .take();
  }
  const std::string_view mode = request.tool_choice == ToolChoice::none ? "none" : "auto";
  if (is_messages) return choice.add("type", mode).take();
  return json::quote(request.forces_call() ? "required" : mode);
}

}  // namespace

bool hosted_thinks(Protocol protocol, Value body) {
  if (const Value type = body["thinking"]["type"]; protocol != Protocol::responses && type.is_string())
    return !type.is("disabled");
  const Value effort = protocol == Protocol::chat
                           ? body["reasoning_effort"]
                           : body[protocol == Protocol::messages ? "output_config" : "reasoning"]["effort"];
  return effort.is_string() ? !effort.is("none") : hosted_thinks_by_default(body["model"].string());
}

std::optional<std::string> hosted_objection(const Request& request, Value body, bool is_beta) {
  return first_hosted_fault(request.protocol, body,
                            {hosted_serves_v41(request.model), hosted_thinks(request.protocol, body), is_beta});
}

std::optional<std::string> routed_objection(const Request& request, Value body) {
  return first_hosted_fault(
      request.protocol, body,
      {.is_v41 = hosted_serves_v41(request.model), .thinking = request.thinking != false, .is_routed = true});
}

std::optional<std::string> hosted_objection_to_tools(const Request& request, bool is_beta) {
  if (request.tools->empty()) return std::nullopt;
  const std::string text = json::Object()
                               .add("model", request.model)
                               .add(request.protocol == Protocol::responses ? "input" : "messages",
                                    json::Raw{R"([{"role":"user","content":""}])"})
                               .add("tools", json::Raw{request.tools->text()})
                               .add("tool_choice", json::Raw{written_choice(request)})
                               .take();
  const json::Document body(text);
  const bool thinking = request.thinking.value_or(hosted_thinks_by_default(request.model));
  if (body.error()) return std::nullopt;
  return first_hosted_fault(request.protocol, body.root(), {hosted_serves_v41(request.model), thinking, is_beta});
}

}  // namespace tooltrace::servers
