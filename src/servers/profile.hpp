// What is known of each server that runs DeepSeek V4.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "conversation/message.hpp"

namespace tooltrace::servers {

struct Identity {
  /// Empty if it is not known.
  std::string server;
  std::string version;
  friend bool operator==(const Identity&, const Identity&) = default;
};

struct Profile {
  std::string_view name;
  /// The field of a Chat message that it reads back.
  ReasoningField reads;
  /// It answers 400 for a turn without reasoning, where the others render an empty think block.
  bool demands_reasoning = false;
  /// `owned_by` in its list of models.
  std::string_view owner;
  /// Where it tells its version, and under which key.
  std::string_view version_route;
  std::string_view version_key;
  /// The member of a Responses reasoning item that it reads back.
  ReasoningField reads_of_item = ReasoningField::item;
};

/// Those of `profiles`, for a message.
inline constexpr std::string_view kNames = "deepseek, vllm, sglang, llama.cpp, ollama or openrouter";

std::span<const Profile> profiles();
const Profile* find_profile(std::string_view name);

/// One that users run themselves, which gives its raw completion and lets a call be forced while thinking.
inline bool is_engine(std::string_view server) {
  return server == "vllm" || server == "sglang" || server == "llama.cpp";
}

/// Unset for a server that is not known.
std::optional<ReasoningField> field_read_by(const Identity& identity);

/// A second Chat field that the server is known to read just as well.
std::optional<ReasoningField> alias_read_by(const Identity& identity);

bool is_known_to_ignore(const Identity& identity, ReasoningField field);

/// The path of `tokenize` or `detokenize`.
std::string tokenizer_route(std::string_view server, std::string_view action);

/// Whether hosted DeepSeek answers for this model with V4.1, as against V4.
bool hosted_serves_v41(std::string_view model);

/// Whether hosted DeepSeek thinks when a request for this model does not say.
bool hosted_thinks_by_default(std::string_view model);

/// Hosted DeepSeek marks a call that it made without reasoning, and then asks for none back.
bool is_exempt_from_reasoning(std::string_view call_id);

}  // namespace tooltrace::servers
