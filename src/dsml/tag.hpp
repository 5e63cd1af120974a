// Reads one DSML tag in any spelling seen in the field: other bars, doubled bars, loose spacing, curly quotes, or no
// DSML token at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "support/text.hpp"

namespace tooltrace::dsml {

enum class TagKind : std::uint8_t { wrapper, invoke, parameter };

enum class Spelling : std::uint8_t { exact, doubled_bars, other_bars, no_token };

struct Tag {
  Span span;
  TagKind kind = TagKind::wrapper;
  Spelling spelling = Spelling::exact;
  /// The tag's own name, such as `tool_calls`.
  std::string_view word;
  /// A space stands before the word, as in V4.1.
  bool spaced = false;
  bool closing = false;
  bool self_closing = false;
  /// It breaks off before its `>`.
  bool unfinished = false;
  bool odd_quotes = false;
  std::optional<std::string_view> name;
  std::optional<std::string_view> string_flag;
};

struct TagAttempt {
  std::optional<Tag> tag;
  /// More text could change the outcome.
  bool needs_more = false;
};

/// `text[at]` is `<`. `is_final` says that no more text will come.
TagAttempt read_tag(std::string_view text, std::size_t at, bool is_final);

}  // namespace tooltrace::dsml
