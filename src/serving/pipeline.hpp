// Turns a completion into an answer as it is generated: completion, scanner, protocol writer. The simulator and
// --native share it. Only markup that is exactly right becomes a call here. The rest stays text, for --recover-calls to
// judge. The simulator streams a call as servers do. --native waits for the end of the completion, since a call that
// has begun to go out cannot be taken back, and some agents run half of one.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/toolset.hpp"
#include "dsml/dialect.hpp"
#include "dsml/echo.hpp"
#include "dsml/scanner.hpp"
#include "protocol/answer_writer.hpp"

namespace tooltrace::serving {

struct Parsing {
  const dsml::Dialect* dialect = nullptr;
  bool thinking = false;
  /// Null if no call may be made.
  std::shared_ptr<const Toolset> tools;
  /// The start of the completion that stood in the prompt, to force a call.
  std::string prefill;
  /// They end the content only: one inside the reasoning or a call's arguments would cut the call.
  std::vector<std::string> stop_strings;
  std::size_t most_calls = std::numeric_limits<std::size_t>::max();
  /// Where some are named, a further call of another tool ends the answer.
  std::vector<const Tool*> only_tools;
  /// The protocol has no way to carry arguments that are not JSON.
  bool needs_sound_json = false;
  /// A block is held back until it is over, so that a damaged one can stay text as a whole.
  bool holds_blocks = false;
  /// Calls come only from a block that ends a finished turn, by the rules of exact_block.hpp.
  bool is_strict = false;
  /// For `is_strict`: the invokes that the request shows the model. To repeat one is to quote it.
  std::optional<dsml::RequestEchoes> echoes;
  std::function<std::string(std::size_t index)> make_call_id;
};

class Pipeline {
 public:
  Pipeline(Parsing parsing, protocol::AnswerWriter& writer);

  void feed(std::string_view piece);
  /// A stop string has ended the answer, so generation can stop.
  [[nodiscard]] bool has_stopped() const { return !stop_string_.empty(); }
  /// How much of the text that it was fed lay beyond the stop string's start.
  [[nodiscard]] std::size_t unused_bytes() const { return text_.size() - done_; }
  /// `ending` is the server's. The finish reason is corrected by what was found in the text.
  void finish(protocol::Ending ending);
  /// For a completion that broke off: sends what was held back, and does not end the answer.
  void abandon();

 private:
  void drain(bool is_final);
  void drain_strictly(bool is_final);
  /// The block that may yet become calls, if there is one.
  const dsml::Block* find_candidate();
  [[nodiscard]] bool is_deliverable(const dsml::Block& block) const;
  void write_prose(std::size_t end, bool is_settled);
  void write_content(std::size_t end, bool is_settled);
  /// Gives false while the block needs more text.
  bool write_block(const dsml::Block& block, bool is_open);
  [[nodiscard]] bool is_exact(const dsml::Block& block) const;
  bool write_invoke(const dsml::Invoke& invoke);
  void write_parameter(const dsml::Parameter& parameter);
  void begin_call(const dsml::Invoke& invoke, const Tool* tool);

  Parsing parsing_;
  protocol::AnswerWriter& writer_;
  dsml::Scanner scanner_;
  std::string text_;
  /// All before this has been written or left out.
  std::size_t done_ = 0;
  bool is_cut_ = false;
  bool is_over_ = false;
  std::string stop_string_;

  // How far the writing of calls has come.
  std::size_t block_ = 0;
  std::size_t invoke_ = 0;
  std::size_t parameter_ = 0;
  bool is_in_call_ = false;
  bool is_in_value_ = false;
  std::size_t calls_ = 0;
  bool follows_calls_ = false;
  bool has_broken_call_ = false;
  /// The content has markup that is no call, so none of its markup is trusted.
  bool has_stray_markup_ = false;
};

}  // namespace tooltrace::serving
