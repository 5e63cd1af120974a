#include "servers/profile.hpp"

#include <algorithm>
#include <array>

#include "servers/version.hpp"
#include "support/text.hpp"

namespace tooltrace::servers {
namespace {

// SGLang serves Ollama's routes too, so it stands first.
constexpr auto kProfiles = std::to_array<Profile>({
    {"deepseek", ReasoningField::reasoning_content, true, "deepseek", "", ""},
    {"sglang", ReasoningField::reasoning_content, false, "sglang", "/server_info", "version"},
    {"llama.cpp", ReasoningField::reasoning_content, false, "llamacpp", "/props", "build_info"},
    {"vllm", ReasoningField::reasoning, false, "vllm", "/version", "version"},
    {"ollama", ReasoningField::reasoning, false, "library", "/api/version", "version",
     ReasoningField::encrypted_content},
    {"openrouter", ReasoningField::reasoning_details, false, "", "", ""},
});

bool is_vllm_between(const Identity& identity, Version first, Version end) {
  const std::optional<Version> version = parse_version(identity.version);
  return identity.server == "vllm" && version && *version >= first && *version < end;
}

/// vLLM learnt `reasoning` in 0.11.1 (vllm-project/vllm#27752).
bool is_vllm_without_reasoning(const Identity& identity) { return is_vllm_between(identity, {}, {0, 11, 1}); }

}  // namespace

std::span<const Profile> profiles() { return kProfiles; }

const Profile* find_profile(std::string_view name) {
  const auto* const found = std::ranges::find(kProfiles, name, &Profile::name);
  return found == kProfiles.end() ? nullptr : found;
}

std::optional<ReasoningField> field_read_by(const Identity& identity) {
  const Profile* const profile = find_profile(identity.server);
  if (profile == nullptr) return std::nullopt;
  return is_vllm_without_reasoning(identity) ? ReasoningField::reasoning_content : profile->reads;
}

std::optional<ReasoningField> alias_read_by(const Identity& identity) {
  const bool has_alias = identity.server == "vllm" && parse_version(identity.version) &&
                         !is_vllm_without_reasoning(identity) &&
                         !is_known_to_ignore(identity, ReasoningField::reasoning_content);
  return has_alias ? std::optional(ReasoningField::reasoning_content) : std::nullopt;
}

bool is_known_to_ignore(const Identity& identity, ReasoningField field) {
  const std::optional<ReasoningField> read = field_read_by(identity);
  if (!read || field == read || field >= ReasoningField::thinking_block || identity.server == "openrouter")
    return false;
  const bool reads_both = identity.server == "vllm" && !is_vllm_without_reasoning(identity) &&
                          !is_vllm_between(identity, {0, 16, 0}, {0, 22, 0});
  return !reads_both || field == ReasoningField::reasoning_details;
}

std::string tokenizer_route(std::string_view server, std::string_view action) {
  // SGLang has them in both places, and its router only under /v1.
  return std::string(server == "sglang" ? "/v1/" : "/").append(action);
}

// Pro is V4, and Messages serves it for Claude's Opus too. All other names lead to Flash, which is V4.1.
bool hosted_serves_v41(std::string_view model) {
  return !contains(lower(model), "-pro") && !model.starts_with("claude-opus");
}

// The API keeps this older name as an alias of Flash with thinking off, as recordings of June 2026 show.
bool hosted_thinks_by_default(std::string_view model) { return model != "deepseek-chat"; }

bool is_exempt_from_reasoning(std::string_view call_id) {
  return call_id.size() > 7 && (call_id.substr(8, 3) == "ET_" || call_id.substr(6, 2) == "ET");
}

}  // namespace tooltrace::servers
