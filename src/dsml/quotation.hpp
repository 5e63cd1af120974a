#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tooltrace::dsml {

/// Follows Markdown's code spans, fences and block quotes through prose. Where Markdown is unclear it says "quoted",
/// since taking an example for a call is the worse mistake.
class Quotation {
 public:
  /// Reads from `at` to the next `<` and gives its position. Otherwise it gives how far it could read.
  std::size_t skip_prose(std::string_view text, std::size_t at, bool is_final);

  [[nodiscard]] bool is_in_code() const { return fence_length_ > 0 || span_length_ > 0; }
  [[nodiscard]] bool is_open() const { return is_in_code() || in_block_quote_; }

 private:
  /// A line inside a fence that starts with the fence's mark.
  enum class FenceLine : std::uint8_t { none, bare, labelled };

  void on_run(char mark, std::size_t length);
  void on_line_end();
  void on_other(char c);

  std::size_t fence_length_ = 0;
  std::size_t span_length_ = 0;
  std::size_t column_ = 0;
  std::size_t fence_column_ = 0;
  std::size_t inner_fences_ = 0;
  FenceLine line_ = FenceLine::none;
  bool only_list_marks_ = true;
  char fence_mark_ = '`';
  bool at_line_start_ = true;
  bool on_opening_fence_line_ = false;
  bool in_block_quote_ = false;
};

}  // namespace tooltrace::dsml
