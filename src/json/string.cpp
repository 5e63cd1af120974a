#include "json/string.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>

#include "support/text.hpp"

namespace tooltrace::json {
namespace {

constexpr std::string_view kEscapeLetters = "n\"t\\rbf/";
constexpr std::string_view kEscapedBytes = "\n\"\t\\\r\b\f/";
constexpr std::size_t kUnicodeEscapeSize = 6;

/// The first quote, backslash or control character, sixteen bytes at a time on any processor.
const char* find_special(const char* at, const char* end) {
  using Block = unsigned char __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);
  for (; end - at >= 16; at += 16) {
    Block block;
    std::memcpy(&block, at, sizeof block);
    const auto hits = std::bit_cast<std::array<std::uint64_t, 2>>((block == '"') | (block == '\\') | (block < ' '));
    if (hits[0] != 0) return at + (std::countr_zero(hits[0]) / 8);
    if (hits[1] != 0) return at + 8 + (std::countr_zero(hits[1]) / 8);
  }
  while (at != end && *at != '"' && *at != '\\' && static_cast<unsigned char>(*at) >= ' ') ++at;
  return at;
}

std::size_t index_in(std::string_view table, char c) {
  std::size_t index = 0;
  while (index < table.size() && table[index] != c) ++index;
  return index;
}

std::optional<std::uint32_t> unicode_escape(std::string_view text) {
  if (text.size() < kUnicodeEscapeSize || !text.starts_with("\\u")) return std::nullopt;
  std::uint32_t code = 0;
  const char* const end = text.begin() + kUnicodeEscapeSize;
  return std::from_chars(&text[2], end, code, 16).ptr == end ? std::optional(code) : std::nullopt;
}

void append_code_point(std::string& out, std::uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const unsigned tail = 1U + static_cast<unsigned>(code >= 0x800) + static_cast<unsigned>(code >= 0x10000);
  out += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (unsigned left = tail; left-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3FU));
}

/// Appends the character that the escape or surrogate pair at the start of `text` stands for, and gives its size.
std::size_t append_unicode_escape(std::string& out, std::string_view text) {
  const std::uint32_t code = unicode_escape(text).value_or(0);
  const std::uint32_t low =
      (code & 0xFC00U) == 0xD800 ? unicode_escape(text.substr(kUnicodeEscapeSize)).value_or(0) : 0;
  const bool paired = (low & 0xFC00U) == 0xDC00;
  append_code_point(out, paired ? 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU) : code);
  return paired ? 2 * kUnicodeEscapeSize : kUnicodeEscapeSize;
}

void append_escaped_ill_formed(std::string& out, std::string_view text) {
  const auto byte = [&text](std::size_t at) -> unsigned { return static_cast<unsigned char>(text[at]); };
  while (!text.empty()) {
    std::size_t size = character_size(text);
    if (size > 0) {
      append_escaped(out, text.substr(0, size));
    } else if (text.size() >= 3 && byte(0) == 0xED && (byte(1) & 0xE0U) == 0xA0 && (byte(2) & 0xC0U) == 0x80) {
      out += fmt::format("\\u{:04x}", 0xD000U | ((byte(1) & 0x3FU) << 6U) | (byte(2) & 0x3FU));
      size = 3;
    } else {
      out += "\uFFFD";
      size = 1;
    }
    text.remove_prefix(size);
  }
}

}  // namespace

StringEnd find_string_end(const char* body, const char* end) {
  bool escaped = false;
  for (const char* at = find_special(body, end);; at = find_special(at, end)) {
    if (at == end || *at != '\\') return {at, at != end && *at == '"', escaped};
    escaped = true;
    const std::string_view rest(at, end);
    if (rest.size() >= 2 && index_in(kEscapeLetters, rest[1]) < kEscapeLetters.size()) {
      at += 2;
    } else if (unicode_escape(rest)) {
      at += kUnicodeEscapeSize;
    } else {
      const bool cut =
          rest.size() == 1 || (rest[1] == 'u' && rest.size() < kUnicodeEscapeSize && !contains(rest, "\""));
      return {cut ? end : at, false, escaped};
    }
  }
}

void append_unescaped(std::string& out, std::string_view body) {
  if (out.empty()) out.reserve(body.size());
  const char* const end = body.data() + body.size();
  for (const char* at = body.data();;) {
    const char* const escape = find_special(at, end);
    out.append(at, static_cast<std::size_t>(escape - at));
    if (escape == end) return;
    if (escape[1] == 'u') {
      at = escape + append_unicode_escape(out, {escape, end});
    } else {
      out += kEscapedBytes[index_in(kEscapeLetters, escape[1])];
      at = escape + 2;
    }
  }
}

void append_escaped(std::string& out, std::string_view text) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data();;) {
    const char* const special = find_special(at, end);
    out.append(at, static_cast<std::size_t>(special - at));
    if (special == end) return;
    if (const std::size_t index = index_in(kEscapedBytes, *special); index < kEscapedBytes.size()) {
      out += '\\';
      out += kEscapeLetters[index];
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(*special));
    }
    at = special + 1;
  }
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  if (is_utf8(text)) {
    append_escaped(out, text);
  } else {
    append_escaped_ill_formed(out, text);
  }
  out += '"';
}

std::string quote(std::string_view text) {
  std::string out;
  out.reserve(text.size() + 2);
  append_quoted(out, text);
  return out;
}

}  // namespace tooltrace::json
