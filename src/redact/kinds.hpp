#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::redact {

/// The kinds of text that a user may choose to keep. They combine as bits.
using Kinds = std::uint8_t;

inline constexpr Kinds kPrompts = 1U << 0U;
inline constexpr Kinds kReasoning = 1U << 1U;
inline constexpr Kinds kAnswers = 1U << 2U;
inline constexpr Kinds kArguments = 1U << 3U;
inline constexpr Kinds kResults = 1U << 4U;
inline constexpr Kinds kErrors = 1U << 5U;
inline constexpr Kinds kSetup = 1U << 6U;
/// For text that could be any part of a conversation.
inline constexpr Kinds kConversation = kPrompts | kReasoning | kAnswers | kArguments | kResults;
/// For text that is never kept.
inline constexpr Kinds kPrivate = 1U << 7U;

/// Throws `Error` for a name that is not known.
Kinds kinds_named(const std::vector<std::string>& names);
std::vector<std::string_view> names_of(Kinds kinds);

}  // namespace tooltrace::redact
