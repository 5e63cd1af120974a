// JSON strings. A lone surrogate decodes to its three WTF-8 bytes and is escaped again on the way out.
#pragma once

#include <string>
#include <string_view>

namespace tooltrace::json {

struct StringEnd {
  /// The closing quote, or else the first byte that cannot be part of a string.
  const char* at;
  bool closed;
  bool escaped;
};

/// `body` points just past the opening quote.
StringEnd find_string_end(const char* body, const char* end);

/// `body` is what stands between the quotes, and has passed `find_string_end`.
void append_unescaped(std::string& out, std::string_view body);

/// Escapes as Python's `json.dumps(text, ensure_ascii=False)` does, without the quotes. Other bytes are copied.
void append_escaped(std::string& out, std::string_view text);

/// Always gives sound JSON: bytes that are not UTF-8 become U+FFFD.
void append_quoted(std::string& out, std::string_view text);
std::string quote(std::string_view text);

}  // namespace tooltrace::json
