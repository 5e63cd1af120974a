#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace tooltrace {

/// Unset unless all of `text` is the number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* const begin = std::to_address(text.begin());
  const char* const end = begin + text.size();
  const auto [stop, failure] = std::from_chars(begin, end, number);
  return failure == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace tooltrace
