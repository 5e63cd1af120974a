// When an agent will not run a call, it says so to the model as the call's result. These are the known wordings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/text.hpp"

namespace tooltrace::agents {

enum class Refusal : std::uint8_t { unknown_tool, bad_arguments, permission };

/// Only the start of a result is looked at, so that a file which quotes such a text is not taken for one.
std::optional<Refusal> refusal_in(std::string_view result);

/// A looser test, for where a refusal is expected: whether the result reads like any kind of error.
bool reads_like_error(std::string_view result);

/// A refusal in any language is short, and repeats the name that it does not know.
inline bool may_refuse(std::string_view result, std::string_view tool) {
  constexpr std::size_t kLongestRefusal = 120;
  return trim(result).size() <= kLongestRefusal && contains(result, tool);
}

}  // namespace tooltrace::agents
