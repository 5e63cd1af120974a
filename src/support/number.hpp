#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace tooltrace {

/// Unset unless all of `text` is the number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, failure] = std::from_chars(text.data(), end, number);
  return failure == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace tooltrace
