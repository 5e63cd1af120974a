#include "dsml/tag.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "dsml/tokens.hpp"

namespace tooltrace::dsml {
namespace {

/// Bounds the work of reading a tag again as more of it arrives.
constexpr std::size_t kLongestTag = 512;

constexpr std::array<std::string_view, 4> kWordsWithoutToken = {"invoke", "parameter", "tool_calls", "function_calls"};

/// Remembers whether any decision was made for lack of text.
class Cursor {
 public:
  Cursor(std::string_view text, std::size_t at) : text_(text), at_(at) {}

  [[nodiscard]] std::size_t position() const { return at_; }
  [[nodiscard]] bool starved() const { return starved_; }
  [[nodiscard]] std::string_view since(std::size_t begin) const { return Span{begin, at_}.in(text_); }
  void rewind(std::size_t to) { at_ = to; }

  bool take(std::string_view wanted) {
    const std::string_view ahead = text_.substr(at_, wanted.size());
    if (ahead != wanted) {
      starved_ = starved_ || wanted.starts_with(ahead);
      return false;
    }
    at_ += wanted.size();
    return true;
  }

  bool take_any(std::initializer_list<std::string_view> options) {
    return std::ranges::any_of(options, [this](std::string_view option) { return take(option); });
  }

  template <typename Predicate>
  std::string_view take_while(Predicate wanted) {
    const std::size_t begin = at_;
    while (at_ < text_.size() && wanted(text_[at_])) ++at_;
    starved_ = starved_ || at_ == text_.size();
    return since(begin);
  }

  bool take_byte_of_line() {
    starved_ = starved_ || at_ == text_.size();
    if (at_ == text_.size() || text_[at_] == '\n') return false;
    ++at_;
    return true;
  }

 private:
  std::string_view text_;
  std::size_t at_;
  bool starved_ = false;
};

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; }

/// Takes bars and the spaces between them, and stops after the last bar.
bool take_bars(Cursor& cursor) {
  const std::size_t begin = cursor.position();
  for (;;) {
    const std::size_t after_bar = cursor.position();
    cursor.take_while(is_space);
    if (cursor.take_any({"｜", "|", "‖", "│"})) continue;
    cursor.rewind(after_bar);
    return after_bar != begin;
  }
}

std::optional<Spelling> take_token(Cursor& cursor) {
  const std::size_t begin = cursor.position();
  if (!take_bars(cursor)) return Spelling::no_token;
  cursor.take_while(is_space);
  if (!cursor.take("DSML") || !take_bars(cursor)) return std::nullopt;
  const std::string_view token = cursor.since(begin);
  if (token == kDsml) return Spelling::exact;
  return contains(token, kDsml) ? Spelling::doubled_bars : Spelling::other_bars;
}

bool take_word(Cursor& cursor, Tag& tag) {
  if (tag.spelling == Spelling::no_token) {
    const std::size_t begin = cursor.position();
    if (std::ranges::none_of(kWordsWithoutToken, [&](std::string_view word) { return cursor.take(word); }))
      return false;
    tag.word = cursor.since(begin);
    if (!cursor.take_while(is_word_character).empty()) return false;
  } else {
    tag.spaced = !cursor.take_while(is_space).empty();
    tag.word = cursor.take_while(is_word_character);
  }
  if (tag.word == "invoke") tag.kind = TagKind::invoke;
  if (tag.word == "parameter") tag.kind = TagKind::parameter;
  return true;
}

std::optional<std::string_view> take_quoted(Cursor& cursor, Tag& tag) {
  const bool plain = cursor.take("\"");
  if (!plain && !cursor.take_any({"“", "”", "'"})) return std::nullopt;
  tag.odd_quotes = tag.odd_quotes || !plain;
  const std::size_t begin = cursor.position();
  for (;;) {
    const std::string_view value = cursor.since(begin);
    if (cursor.take("\"") || (!plain && cursor.take_any({"”", "“", "'"}))) return value;
    if (!cursor.take_byte_of_line()) return std::nullopt;
  }
}

/// Reads through the `>`. On failure the cursor stays after the last part that made sense.
bool take_attributes(Cursor& cursor, Tag& tag) {
  for (;;) {
    const std::size_t understood = cursor.position();
    cursor.take_while(is_space);
    if (cursor.take(">")) return true;
    if (cursor.take("/>")) {
      tag.self_closing = true;
      return true;
    }
    const std::string_view key = cursor.take_while(is_word_character);
    cursor.take_while(is_space);
    if (key.empty() || !cursor.take("=")) {
      cursor.rewind(understood);
      return false;
    }
    cursor.take_while(is_space);
    const std::optional<std::string_view> value = take_quoted(cursor, tag);
    if (!value) return false;
    if (key == "name") tag.name = value;
    if (key == "string") tag.string_flag = value;
  }
}

std::optional<Tag> take_tag(Cursor& cursor) {
  Tag tag;
  tag.span.begin = cursor.position();
  cursor.take("<");
  const std::size_t after_bracket = cursor.position();
  cursor.take_while(is_space);
  tag.closing = cursor.take("/");
  if (!tag.closing) cursor.rewind(after_bracket);
  const std::optional<Spelling> spelling = take_token(cursor);
  if (!spelling) return std::nullopt;
  tag.spelling = *spelling;
  if (!take_word(cursor, tag)) return std::nullopt;
  tag.unfinished = !take_attributes(cursor, tag);
  tag.span.end = cursor.position();
  // Without the token, only a whole tag of the right shape can be told from other XML.
  const bool nameless = tag.kind != TagKind::wrapper && !tag.closing && !tag.name;
  if (tag.spelling == Spelling::no_token && (tag.unfinished || nameless)) return std::nullopt;
  return tag;
}

}  // namespace

TagAttempt read_tag(std::string_view text, std::size_t at, bool is_final) {
  Cursor cursor(text.substr(0, at + kLongestTag), at);
  const std::optional<Tag> tag = take_tag(cursor);
  if (cursor.starved() && !is_final && text.size() < at + kLongestTag) return {.needs_more = true};
  return {.tag = tag};
}

}  // namespace tooltrace::dsml
