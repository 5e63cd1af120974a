#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace {

/// A range of bytes in some text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  [[nodiscard]] std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
  friend bool operator==(const Span&, const Span&) = default;
};

/// Where `part`, a view into `text`, lies in it.
inline Span span_of(std::string_view part, std::string_view text) {
  const auto begin = static_cast<std::size_t>(part.data() - text.data());
  return {.begin = begin, .end = begin + part.size()};
}

constexpr bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

std::string_view trim(std::string_view text);
inline constexpr std::string_view kByteOrderMark = "\uFEFF";
inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}
/// Removes the first line from `text`, and gives it without its end.
std::string_view take_line(std::string_view& text);
inline bool is_blank(std::string_view text) { return trim(text).empty(); }
inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
std::vector<std::string_view> split(std::string_view text, char separator);
void replace_all(std::string& text, std::string_view from, std::string_view to);
bool is_utf8(std::string_view text);

/// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t character_size(std::string_view text);

/// Enough of a text to look for it in another, where it may have been trimmed or joined in some other way.
std::string_view opening_words(std::string_view text);

/// At most about `limit` bytes of `text`: its two ends, with an ellipsis between them.
std::string abridge(std::string_view text, std::size_t limit);

/// The part of `text` around byte `at`, with an ellipsis where it was cut.
std::string around(std::string_view text, std::size_t at, std::size_t radius);

/// `text` for one line of a terminal: control characters, direction marks and stray bytes become escapes.
std::string visible(std::string_view text);

/// "1 call", "2 calls".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace tooltrace
