// Whether a short text is made of public words alone.
#pragma once

#include <cstdint>
#include <string_view>

namespace tooltrace::redact {

/// Each takes in the ones before it.
enum class Register : std::uint8_t { technical, common, own };

/// Such as `tool_calls`, `reasoningContent` or `DeepSeek-V4-Flash`. Numbers and version marks may stand beside a word.
bool is_label(std::string_view text, Register words = Register::common);
/// A version, a revision or a hash.
bool is_version(std::string_view text);
/// What a server accepts as the name of a tool.
bool is_identifier(std::string_view text);

}  // namespace tooltrace::redact
