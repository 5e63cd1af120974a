#include "dsml/quotation.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace tooltrace::dsml {
namespace {

constexpr std::size_t kShortestFence = 3;
constexpr std::size_t kLongestRun = 64;

}  // namespace

void Quotation::on_run(char mark, std::size_t length) {
  if (fence_length_ > 0) {
    if (mark == fence_mark_ && length >= fence_length_ && (at_line_start_ || on_opening_fence_line_)) fence_length_ = 0;
  } else if (mark == '`' && length == span_length_) {
    span_length_ = 0;
  } else if (at_line_start_ && length >= kShortestFence) {
    fence_length_ = length;
    fence_mark_ = mark;
    span_length_ = 0;
    on_opening_fence_line_ = true;
  } else if (mark == '`' && span_length_ == 0) {
    span_length_ = length;
  }
}

std::size_t Quotation::skip_prose(std::string_view text, std::size_t at, bool is_final) {
  while (at < text.size()) {
    const char c = text[at];
    std::size_t length = 1;
    if (c == '`' || (c == '~' && at_line_start_)) {
      const std::string_view ahead = text.substr(at, kLongestRun);
      length = std::min(ahead.find_first_not_of(c), ahead.size());
      if (at + length == text.size() && length < kLongestRun && !is_final) return at;
      on_run(c, length);
    } else if (c == '\n') {
      // A blank line ends a span, unless the span is a fence that was opened in the middle of a line.
      if (at_line_start_ && span_length_ < kShortestFence) span_length_ = 0;
      at_line_start_ = true;
      on_opening_fence_line_ = in_block_quote_ = false;
    } else if (c == '>' && at_line_start_) {
      in_block_quote_ = true;
    }
    at_line_start_ = at_line_start_ && is_space(c);
    if (c == '<') return at;
    at += length;
  }
  return at;
}

}  // namespace tooltrace::dsml
