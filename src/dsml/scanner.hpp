// The tolerant DSML scanner, for V3.2, V4 and V4.1. It makes one pass over text that may still be growing, never fails,
// and gives the same blocks however the text was split. It owns no text: pass it all that there is so far.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "dsml/markup.hpp"
#include "dsml/quotation.hpp"
#include "dsml/tag.hpp"

namespace tooltrace::dsml {

class Scanner {
 public:
  /// With `thinking`, the text starts inside the think block.
  explicit Scanner(bool thinking = false) : in_reasoning_(thinking) {}

  void advance(std::string_view text_so_far) { run(text_so_far, false); }
  void finish(std::string_view whole_text) { run(whole_text, true); }

  /// The last one may still be open.
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] std::vector<Block> take_blocks() { return std::move(blocks_); }
  [[nodiscard]] bool is_in_block() const { return state_ != State::prose; }
  /// The `</think>` that ended the reasoning.
  [[nodiscard]] const std::optional<Span>& think_end() const { return think_end_; }
  /// Where the open block starts, or what may be the start of a tag. All before it is prose or a finished block.
  [[nodiscard]] std::size_t settled() const;

 private:
  enum class State : std::uint8_t { prose, block, invoke, value, json_body };

  void run(std::string_view text, bool is_final);
  // Each step gives false when it needs more text.
  bool step_in_prose();
  bool step_between_tags();
  bool step_in_value();
  /// Unset if it is too early to say.
  [[nodiscard]] std::optional<bool> is_at_think_end() const;

  void on_tag_in_block(const Tag& tag);
  void on_tag_in_invoke(const Tag& tag);
  void on_tag_in_value(const Tag& tag);
  void open_invoke(const Tag& tag);
  void open_parameter(const Tag& tag);
  void accept(const Tag& tag);
  void depart(Departure::Kind kind, Span span);
  void end_block();

  Block& block() { return blocks_.back(); }
  Invoke& invoke() { return block().invokes.back(); }

  std::string_view text_;
  bool is_final_ = false;
  std::size_t at_ = 0;
  State state_ = State::prose;
  bool in_reasoning_;
  Quotation quotation_;
  Spelling value_opener_ = Spelling::exact;
  std::unordered_set<std::string> parameter_names_;
  std::optional<Span> think_end_;
  std::vector<Block> blocks_;
};

std::vector<Block> scan(std::string_view text);

}  // namespace tooltrace::dsml
