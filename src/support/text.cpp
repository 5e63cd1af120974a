#include "support/text.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdint>

namespace tooltrace {
namespace {

constexpr std::string_view kEllipsis = "…";

std::size_t character_start(std::string_view text, std::size_t at) {
  while (at > 0 && at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) --at;
  return std::min(at, text.size());
}

std::uint32_t code_point(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char c : character.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(c) & 0x3FU);
  return code;
}

bool steers_terminal(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = to_lower(c);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return to_lower(x) == to_lower(y); });
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::size_t hit = from.empty() ? std::string::npos : text.find(from);
  if (hit == std::string::npos) return;
  std::string result;
  std::size_t copied = 0;
  for (; hit != std::string::npos; hit = text.find(from, copied)) {
    result.append(text, copied, hit - copied).append(to);
    copied = hit + from.size();
  }
  text = std::move(result.append(text, copied));
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

std::size_t character_size(std::string_view text) {
  if (!text.empty() && static_cast<unsigned char>(text[0]) < 0x80) return 1;
  for (std::size_t size = 2; size <= std::min<std::size_t>(4, text.size()); ++size) {
    if (is_utf8(text.substr(0, size))) return size;
  }
  return 0;
}

std::string_view opening_words(std::string_view text) {
  constexpr std::size_t kBytes = 40;
  text = trim(text);
  return trim(text.substr(0, std::min(text.find('\n'), kBytes)));
}

std::string abridge(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  return fmt::format("{}{}{}", text.substr(0, character_start(text, limit * 2 / 3)), kEllipsis,
                     text.substr(character_start(text, text.size() - (limit / 3))));
}

std::string around(std::string_view text, std::size_t at, std::size_t radius) {
  const Span span{.begin = character_start(text, at > radius ? at - radius : 0),
                  .end = character_start(text, at + radius)};
  return fmt::format("{}{}{}", span.begin > 0 ? kEllipsis : "", span.in(text), span.end < text.size() ? kEllipsis : "");
}

std::string visible(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    if (text[0] >= ' ' && text[0] <= '~') {
      shown += text[0];
      text.remove_prefix(1);
      continue;
    }
    const std::size_t size = character_size(text);
    const std::uint32_t code = size == 0 ? 0 : code_point(text.substr(0, size));
    if (code == '\n') {
      shown += "\\n";
    } else if (code == '\r') {
      shown += "\\r";
    } else if (code == '\t') {
      shown += "\\t";
    } else if (size <= 1) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (steers_terminal(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return shown;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tooltrace
