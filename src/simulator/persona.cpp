#include "simulator/persona.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "json/write.hpp"
#include "protocol/wire.hpp"
#include "servers/contract.hpp"
#include "simulator/engine_errors.hpp"
#include "simulator/hosted_reading.hpp"
#include "support/crypto.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {
namespace {

using json::Object;
using json::Value;

std::string random_hex(std::size_t digits) { return keyed_hash("", random_token(16)).substr(0, digits); }

std::optional<bool> flag_in(Value value) { return value.is_set() ? std::optional(value.is_true()) : std::nullopt; }

std::optional<bool> effort_in(Value value) {
  return value.is_string() ? std::optional(!value.is("none")) : std::nullopt;
}

bool first_set(std::initializer_list<std::optional<bool>> choices, bool otherwise) {
  const auto* const found = std::ranges::find(choices, true, &std::optional<bool>::has_value);
  return found == choices.end() ? otherwise : **found;
}

bool thinks_in_chat(Persona persona, Value body) {
  const Value kwargs = body["chat_template_kwargs"];
  const std::optional<bool> effort = effort_in(body["reasoning_effort"]);
  const std::optional<bool> nested_effort = effort_in(body["reasoning"]["effort"]);
  const std::optional<bool> enabled = flag_in(body["reasoning"]["enabled"]);
  switch (persona) {
    case Persona::deepseek:
      return servers::hosted_thinks(Protocol::chat, body);
    case Persona::vllm:
      return first_set({flag_in(kwargs["thinking"]), flag_in(kwargs["enable_thinking"]), effort}, true);
    case Persona::sglang:
      return first_set({flag_in(kwargs["thinking"]), effort, enabled, nested_effort}, false);
    case Persona::llama:
      return flag_in(kwargs["enable_thinking"]).value_or(true);
    case Persona::ollama:
      return first_set({effort, nested_effort}, true);
    case Persona::openrouter:
      return first_set({enabled, nested_effort}, true);
  }
  return true;
}

/// Each protocol has a switch of its own, beside that of the chat template.
bool engine_thinks(Persona persona, Protocol protocol, Value body) {
  const std::optional<bool> by_template = flag_in(body["chat_template_kwargs"]["thinking"]);
  const bool is_vllm = persona == Persona::vllm;
  if (protocol == Protocol::responses) {
    const std::optional<bool> effort = effort_in(body["reasoning"]["effort"]);
    return is_vllm ? first_set({effort, by_template}, true) : first_set({by_template, effort}, false);
  }
  const Value type = body["thinking"]["type"];
  if (type.is("disabled")) return false;
  return is_vllm ? by_template.value_or(true) : type.is_string();
}

std::string hosted_call_id(std::size_t index, bool is_exempt) {
  const std::string id = fmt::format("call_{:02}_{}{}", index, is_exempt ? "ET_" : "", random_token(20));
  std::string summed = id;
  std::erase(summed, '_');
  return fmt::format("{}{:04}", id, hash(summed) % 10'000);
}

}  // namespace

std::optional<Persona> persona_named(std::string_view name) {
  const auto* const found = std::ranges::find(kServers, name);
  return found == kServers.end() ? std::nullopt : std::optional(static_cast<Persona>(found - kServers.begin()));
}

std::string_view version_of(Persona persona) {
  constexpr std::array<std::string_view, 6> kVersions = {
      "", "0.36.0+simulated", "0.5.23+simulated", "b9222-simulated", "0.33.0+simulated", ""};
  return kVersions.at(static_cast<std::size_t>(persona));
}

std::string vllm_fingerprint() { return fmt::format("vllm-{}-5f3c9a1e", version_of(Persona::vllm)); }

Request as_read_by(Persona persona, Request request, Value body) {
  if (persona == Persona::deepseek) return as_hosted_reads(std::move(request), body);
  if (request.protocol == Protocol::chat) request.thinking = thinks_in_chat(persona, body);
  if (request.protocol != Protocol::chat && is_vllm_or_sglang(persona))
    request.thinking = engine_thinks(persona, request.protocol, body);
  request.thinking = request.thinking.value_or(true);
  const bool ignores_choice =
      persona == Persona::ollama || (persona == Persona::llama && request.tool_choice == ToolChoice::named);
  if (ignores_choice) request.tool_choice = ToolChoice::automatic;
  return request;
}

std::optional<ReasoningField> only_field_read_by(Persona persona) {
  if (persona == Persona::vllm || persona == Persona::openrouter) return std::nullopt;
  return field_emitted_by(persona);
}

ReasoningField field_emitted_by(Persona persona) {
  const bool is_plain = persona == Persona::vllm || persona == Persona::ollama || persona == Persona::openrouter;
  return is_plain ? ReasoningField::reasoning : ReasoningField::reasoning_content;
}

std::string make_answer_id(Persona persona, Protocol protocol) {
  if (is_vllm_or_sglang(persona) && protocol == Protocol::responses) return "resp_" + random_hex(32);
  if (persona == Persona::sglang && protocol == Protocol::messages) return "msg_" + random_hex(32);
  switch (persona) {
    case Persona::deepseek:
      return fmt::format("{}-{}-4{}-8{}-{}", random_hex(8), random_hex(4), random_hex(3), random_hex(3),
                         random_hex(12));
    case Persona::sglang:
      return random_hex(32);
    case Persona::ollama:
      return fmt::format("chatcmpl-{}", hash(random_token(8)) % 999);
    case Persona::openrouter:
      return "gen-" + random_token(24);
    default:
      return "chatcmpl-" + random_hex(32);
  }
}

std::string make_call_id(Persona persona, std::size_t index, bool is_exempt) {
  switch (persona) {
    case Persona::vllm:
      return "chatcmpl-tool-" + random_hex(16);
    case Persona::sglang:
      return "call_" + random_hex(24);
    case Persona::llama:
      return random_token(32);
    case Persona::ollama:
      return "call_" + lower(random_token(8));
    default:
      return hosted_call_id(index, is_exempt);
  }
}

std::string error_body(Persona persona, int status, std::string_view message) {
  const std::string_view type = status >= 500 ? "server_error" : "invalid_request_error";
  Object error;
  switch (persona) {
    case Persona::deepseek:
    case Persona::ollama:
      return protocol::write_error(Protocol::chat, type, message);
    case Persona::llama:
      error.add("code", status).add("message", message).add("type", type);
      break;
    case Persona::openrouter: {
      const bool is_providers = status == 400 || status >= 500;
      error.add("code", status).add("message", is_providers ? "Provider returned error" : message);
      if (is_providers) {
        error.add("metadata",
                  Object().add("raw", error_body(Persona::deepseek, status, message)).add("provider_name", "DeepSeek"));
      }
      break;
    }
    default:
      return engine_error_body(persona, Protocol::chat, {status, std::string(message)});
  }
  return Object().add("error", error).take();
}

}  // namespace tooltrace::simulator
