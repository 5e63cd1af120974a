// Builds the prompt that DeepSeek's own encoder would, byte for byte.
#pragma once

#include <optional>
#include <string>

#include "dsml/dialect.hpp"
#include "json/value.hpp"

namespace tooltrace::dsml {

struct Encoded {
  std::string prompt;
  /// Its offset counts from the start of the request.
  std::optional<Rejection> rejection;
};

/// `request` is a list of chat messages, or an object with `messages` and optionally `tools`, `response_format`,
/// `reasoning_effort`, `drop_thinking` and `add_bos`.
Encoded encode(json::Value request, const Dialect& dialect, bool thinking);

/// A `tool_calls` list as the model writes it after its content.
std::string encode_calls(json::Value calls, const Dialect& dialect);

}  // namespace tooltrace::dsml
