// Builds the prompt that DeepSeek's own encoder would, byte for byte.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dsml/dialect.hpp"
#include "json/value.hpp"

namespace tooltrace::dsml {

struct Encoded {
  std::string prompt;
  /// Its offset counts from the start of the request.
  std::optional<Rejection> rejection;
  /// A place inside each special token that the request's own text spells. See quoted_tokens.hpp.
  std::vector<std::size_t> token_splits;
};

/// What a special token in the request's own text is. DeepSeek's Python encoder makes no difference.
enum class SpeltTokens : std::uint8_t { special, plain_text };

/// `request` is a list of chat messages, or an object with `messages` and optionally `tools`, `response_format`,
/// `reasoning_effort`, `drop_thinking` and `add_bos`.
Encoded encode(json::Value request, const Dialect& dialect, bool thinking, SpeltTokens spelt = SpeltTokens::special);

/// A `tool_calls` list as the model writes it after its content.
std::string encode_calls(json::Value calls, const Dialect& dialect);

}  // namespace tooltrace::dsml
