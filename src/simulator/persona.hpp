// How each imitated server reads a request and words an error.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "servers/profile.hpp"

namespace tooltrace::simulator {

enum class Persona : std::uint8_t { deepseek, vllm, sglang, llama, ollama, openrouter };

inline constexpr std::array<std::string_view, 6> kServers = {"deepseek",  "vllm",   "sglang",
                                                             "llama.cpp", "ollama", "openrouter"};
inline constexpr std::string_view kSimulatedModel = "deepseek-v4-pro";

inline constexpr std::size_t kContextTokens = 1'048'576;

inline std::string_view name_of(Persona persona) { return kServers.at(static_cast<std::size_t>(persona)); }
std::optional<Persona> persona_named(std::string_view name);
std::string_view version_of(Persona persona);
inline servers::Identity identity_of(Persona persona) {
  return {std::string(name_of(persona)), std::string(version_of(persona))};
}
std::string vllm_fingerprint();

/// These two are held to the real servers, member by member. The files named engine_* imitate them.
inline bool is_vllm_or_sglang(Persona persona) { return persona == Persona::vllm || persona == Persona::sglang; }

/// `request` without what this server ignores. Its `thinking` is set.
Request as_read_by(Persona persona, Request request, json::Value body);

/// Unset if it reads every Chat field.
std::optional<ReasoningField> only_field_read_by(Persona persona);
ReasoningField field_emitted_by(Persona persona);

std::string make_answer_id(Persona persona, Protocol protocol = Protocol::chat);
/// `is_exempt` says that the call was made in thinking mode, without reasoning.
std::string make_call_id(Persona persona, std::size_t index, bool is_exempt);

std::string error_body(Persona persona, int status, std::string_view message);

}  // namespace tooltrace::simulator
