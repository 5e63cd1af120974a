#include "dsml/quotation.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tooltrace::dsml {
namespace {

constexpr std::size_t kShortestFence = 3;
constexpr std::size_t kMostIndent = 3;
constexpr std::size_t kLongestRun = 64;

}  // namespace

void Quotation::on_run(char mark, std::size_t length) {
  if (fence_length_ > 0) {
    if (mark != fence_mark_ || length < fence_length_) return;
    if (on_opening_fence_line_) fence_length_ = 0;
    if (!on_opening_fence_line_ && at_line_start_ && column_ <= fence_column_ + kMostIndent) line_ = FenceLine::bare;
  } else if (mark == '`' && length == span_length_) {
    span_length_ = 0;
  } else if (only_list_marks_ && length >= kShortestFence) {
    fence_length_ = length;
    fence_mark_ = mark;
    fence_column_ = column_;
    inner_fences_ = span_length_ = 0;
    on_opening_fence_line_ = true;
  } else if (mark == '`' && span_length_ == 0) {
    span_length_ = length;
  }
}

void Quotation::on_line_end() {
  // Models nest fences of one length, which Markdown cannot.
  if (line_ == FenceLine::labelled) ++inner_fences_;
  if (line_ == FenceLine::bare && inner_fences_ == 0) fence_length_ = 0;
  if (line_ == FenceLine::bare && inner_fences_ > 0) --inner_fences_;
  // A blank line ends a span, unless the span is a fence that was opened in the middle of a line.
  if (at_line_start_ && span_length_ < kShortestFence) span_length_ = 0;
  line_ = FenceLine::none;
  at_line_start_ = only_list_marks_ = true;
  on_opening_fence_line_ = in_block_quote_ = false;
  column_ = 0;
}

void Quotation::on_other(char c) {
  if (c == '>' && only_list_marks_) in_block_quote_ = true;
  if (line_ == FenceLine::bare && !is_space(c)) line_ = FenceLine::labelled;
  // The backtick was a stray one. If its partner does follow the markup, `is_attempt` sees that.
  if (c == '<' && at_line_start_ && span_length_ < kShortestFence) span_length_ = 0;
}

std::size_t Quotation::skip_prose(std::string_view text, std::size_t at, bool is_final) {
  while (at < text.size()) {
    const char c = text[at];
    std::size_t length = 1;
    if (c == '\n') {
      on_line_end();
      ++at;
      continue;
    }
    if (c == '`' || (c == '~' && only_list_marks_)) {
      const std::string_view ahead = text.substr(at, kLongestRun);
      length = std::min(ahead.find_first_not_of(c), ahead.size());
      if (at + length == text.size() && length < kLongestRun && !is_final) return at;
      on_run(c, length);
    } else {
      on_other(c);
    }
    at_line_start_ = at_line_start_ && is_space(c);
    only_list_marks_ = only_list_marks_ && (is_space(c) || is_digit(c) || contains("-*+.)", {&c, 1}));
    if (c == '<') return at;
    at += length;
    column_ += length;
  }
  return at;
}

}  // namespace tooltrace::dsml
