#include "dsml/letters.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

#include "support/text.hpp"

namespace tooltrace::dsml {
namespace {

/// Reads a number of exactly `digits` digits from the front of `text`.
std::optional<std::uint32_t> take_number(std::string_view& text, std::size_t digits, int base) {
  std::uint32_t number = 0;
  if (digits == 0 || text.size() < digits) return std::nullopt;
  const std::string_view field = text.substr(0, digits);
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number, base);
  if (error != std::errc() || end != field.end()) return std::nullopt;
  text.remove_prefix(digits);
  return number;
}

/// Characters above U+FFFF are left out, so that a pair of surrogates needs no joining.
void append_code_point(std::string& out, std::uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
  } else if (code < 0x800) {
    out += {static_cast<char>(0xC0U | code >> 6U), static_cast<char>(0x80U | (code & 0x3FU))};
  } else if (code < 0xD800 || (code >= 0xE000 && code <= 0xFFFF)) {
    out += {static_cast<char>(0xE0U | code >> 12U), static_cast<char>(0x80U | (code >> 6U & 0x3FU)),
            static_cast<char>(0x80U | (code & 0x3FU))};
  }
}

/// A run of backslashes counts as one, so text that was escaped twice reads like text that was escaped once.
void read_backslash(std::string_view& rest, std::string& out) {
  rest.remove_prefix(std::min(rest.find_first_not_of('\\'), rest.size()));
  if (rest.empty()) return;
  std::string_view after = rest.substr(1);
  if (contains("nrt", rest.substr(0, 1))) {
    out += rest[0] == 'n' ? '\n' : ' ';
  } else if (const auto code = take_number(after, rest[0] == 'u' ? 4 : 0, 16)) {
    append_code_point(out, *code);
  } else if (const auto byte = take_number(after, rest[0] == 'x' ? 2 : 0, 16)) {
    out += static_cast<char>(*byte);
  } else {
    if (const auto octal = take_number(rest, 3, 8)) out += static_cast<char>(*octal);
    return;
  }
  rest = after;
}

/// Entities with a name stand for punctuation, and are left out.
void read_entity(std::string_view& rest, std::string& out) {
  constexpr std::size_t kLongestEntity = 10;
  while (rest.starts_with("amp;")) rest.remove_prefix(4);
  const std::size_t end = rest.substr(0, kLongestEntity).find(';');
  if (end == std::string_view::npos) return;
  std::string_view name = rest.substr(0, end);
  if (name.starts_with('#')) {
    const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
    name.remove_prefix(is_hex ? 2 : 1);
    const std::optional<std::uint32_t> code = take_number(name, name.size(), is_hex ? 16 : 10);
    if (!code) return;
    append_code_point(out, *code);
  } else if (!std::ranges::all_of(name, is_letter)) {
    return;
  }
  rest.remove_prefix(end + 1);
}

std::string without_escapes(std::string_view rest) {
  std::string out;
  out.reserve(rest.size());
  while (!rest.empty()) {
    const char c = rest[0];
    rest.remove_prefix(1);
    if (c == '\\') {
      read_backslash(rest, out);
    } else if (c == '&') {
      read_entity(rest, out);
    } else {
      out += static_cast<char>(take_number(rest, c == '%' ? 2 : 0, 16).value_or(static_cast<unsigned char>(c)));
    }
  }
  return out;
}

/// Unicode's spaces, quotes, bars, arrows, boxes and emoji.
bool is_symbol(std::string_view character) {
  return character.size() == 4 || character.starts_with('\xC2') || character.starts_with('\xE2') ||
         character.starts_with('\xEF') || character.starts_with("\xE3\x80");
}

void append_letter(std::string& out, char letter) {
  constexpr std::array<std::string_view, 3> kOptionalWords = {"dsml", "stringtrue", "stringfalse"};
  out += letter;
  if (letter != 'l' && letter != 'e') return;
  for (const std::string_view word : kOptionalWords) {
    if (out.ends_with(word)) out.resize(out.size() - word.size());
  }
}

}  // namespace

std::string letters_of(std::string_view text) {
  const std::string plain = without_escapes(text);
  std::string out;
  for (std::string_view rest = plain; !rest.empty();) {
    const char c = rest[0];
    std::size_t size = 1;
    if (is_letter(c) || is_digit(c) || c == '\n') {
      append_letter(out, to_lower(c));
    } else if (rest.starts_with("\x1B[")) {
      size = std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1;
    } else if (static_cast<unsigned char>(c) >= 0x80 && character_size(rest) > 0) {
      size = character_size(rest);
      if (!is_symbol(rest.substr(0, size))) out += rest.substr(0, size);
    }
    rest.remove_prefix(size);
  }
  return out;
}

}  // namespace tooltrace::dsml
