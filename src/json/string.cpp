#include "json/string.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::json {
namespace {

constexpr std::string_view kEscapeLetters = "n\"t\\rbf/";
constexpr std::string_view kEscapedBytes = "\n\"\t\\\r\b\f/";
constexpr std::size_t kUnicodeEscapeSize = 6;

constexpr std::array<char, 256> table_from(std::string_view keys, std::string_view values) {
  std::array<char, 256> table{};
  for (std::size_t at = 0; at < keys.size(); ++at) table.at(static_cast<unsigned char>(keys[at])) = values[at];
  return table;
}

/// These two give 0 where there is no short escape.
char byte_for(char letter) {
  static constexpr auto kBytes = table_from(kEscapeLetters, kEscapedBytes);
  return kBytes[static_cast<unsigned char>(letter)];
}

char letter_for(char byte) {
  static constexpr auto kLetters = table_from(kEscapedBytes, kEscapeLetters);
  return kLetters[static_cast<unsigned char>(byte)];
}

constexpr std::ptrdiff_t kWindow = 32;

constexpr bool is_special(char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; }

/// One bit for each quote, backslash or control character among sixteen bytes.
std::uint32_t specials_in_block(const char* at) {
  using Block = unsigned char __attribute__((vector_size(16)));
  Block block;
  std::memcpy(&block, at, sizeof block);
  const auto hits = (block == '"') | (block == '\\') | (block < ' ');
#ifdef __SSE2__
  using Signed = char __attribute__((vector_size(16)));
  return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb128(std::bit_cast<Signed>(hits)));
#else
  static_assert(std::endian::native == std::endian::little);
  const auto gather = [](std::uint64_t bytes) { return ((bytes & 0x8040201008040201U) * 0x0101010101010101U) >> 56U; };
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2> >(hits);
  return static_cast<std::uint32_t>(gather(halves[0]) | (gather(halves[1]) << 8U));
#endif
}

std::uint32_t specials_in_window(const char* at) { return specials_in_block(at) | (specials_in_block(at + 16) << 16U); }

/// Gives the next special byte that needs a closer look, or the end.
const char* pass_short_escapes(const char* at, const char* end, bool& escaped) {
  while (end - at > kWindow) {
    const char* const window = at;
    for (std::uint32_t specials = specials_in_window(window); specials != 0; specials &= specials - 1) {
      const char* const special = window + std::countr_zero(specials);
      if (special < at) continue;
      if (*special != '\\' || byte_for(special[1]) == 0) return special;
      escaped = true;
      at = special + 2;
    }
    at = std::max(at, window + kWindow);
  }
  while (at != end && !is_special(*at)) ++at;
  return at;
}

/// Appends `text`, with `translate(from, to)` taking over at each special byte. It moves both pointers, and writes at
/// most six bytes. Source code has such a byte in every dozen, so whole windows are copied and then written over.
template <typename Translate>
void append_translated(std::string& out, std::string_view text, const Translate& translate) {
  constexpr std::ptrdiff_t kBatch = 2048;
  std::array<char, kBatch + (8 * kWindow)> buffer;  // NOLINT(*-member-init): it is written before it is read.
  const char* const end = text.data() + text.size();
  for (const char* from = text.data(); from != end;) {
    char* to = buffer.data();
    while (end - from >= 2 * kWindow && to - buffer.data() < kBatch) {
      const char* const window = from;
      for (std::uint32_t specials = specials_in_window(window); specials != 0; specials &= specials - 1) {
        const char* const special = window + std::countr_zero(specials);
        if (special < from) continue;
        std::memcpy(to, from, kWindow);
        to += special - std::exchange(from, special);
        translate(from, to);
      }
      if (from >= window + kWindow) continue;
      std::memcpy(to, from, kWindow);
      to += window + kWindow - std::exchange(from, window + kWindow);
    }
    while (from != end && to - buffer.data() < kBatch) {
      if (is_special(*from)) {
        translate(from, to);
      } else {
        *to++ = *from++;
      }
    }
    out.append(buffer.data(), static_cast<std::size_t>(to - buffer.data()));
  }
}

std::optional<std::uint32_t> unicode_escape(std::string_view text) {
  if (text.size() < kUnicodeEscapeSize || !text.starts_with("\\u")) return std::nullopt;
  std::uint32_t code = 0;
  const char* const end = text.begin() + kUnicodeEscapeSize;
  return std::from_chars(&text[2], end, code, 16).ptr == end ? std::optional(code) : std::nullopt;
}

void write_code_point(char*& to, std::uint32_t code) {
  if (code < 0x80) {
    *to++ = static_cast<char>(code);
    return;
  }
  const unsigned tail = 1U + static_cast<unsigned>(code >= 0x800) + static_cast<unsigned>(code >= 0x10000);
  *to++ = static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (unsigned left = tail; left-- > 0;) *to++ = static_cast<char>(0x80U | ((code >> (6 * left)) & 0x3FU));
}

/// Writes the character that the escape or surrogate pair at the start of `text` stands for, and gives its size.
std::size_t write_unicode_escape(char*& to, std::string_view text) {
  const std::uint32_t code = unicode_escape(text).value_or(0);
  const std::uint32_t low =
      (code & 0xFC00U) == 0xD800 ? unicode_escape(text.substr(kUnicodeEscapeSize)).value_or(0) : 0;
  const bool paired = (low & 0xFC00U) == 0xDC00;
  write_code_point(to, paired ? 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU) : code);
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
  for (const char* at = pass_short_escapes(body, end, escaped);; at = pass_short_escapes(at, end, escaped)) {
    if (at == end || *at != '\\') return {at, at != end && *at == '"', escaped};
    escaped = true;
    const std::string_view rest(at, end);
    if (rest.size() >= 2 && byte_for(rest[1]) != 0) {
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
  append_translated(out, body, [end = body.data() + body.size()](const char*& from, char*& to) {
    if (from[1] == 'u') {
      from += write_unicode_escape(to, {from, end});
    } else {
      *to++ = byte_for(from[1]);
      from += 2;
    }
  });
}

void append_escaped(std::string& out, std::string_view text) {
  append_translated(out, text, [](const char*& from, char*& to) {
    const char special = *from++;
    *to++ = '\\';
    if (const char letter = letter_for(special); letter != 0) {
      *to++ = letter;
    } else {
      to = std::ranges::copy(fmt::format("u{:04x}", static_cast<int>(special)), to).out;
    }
  });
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
