// Follows an answer's text as it grows, and says how much of it can no longer be part of a call to recover.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dsml/scanner.hpp"
#include "dsml/written.hpp"
#include "protocol/editor.hpp"

namespace tooltrace::repair {

struct Recovery {
  std::vector<Call> calls;
  protocol::Channel channel;
  /// The markup, in the channel's text.
  std::vector<Span> spans;
};

class LeakWatch {
 public:
  explicit LeakWatch(const Toolset& tools) : tools_(tools) {}

  std::string& text(protocol::Channel channel) { return lane(channel).text; }
  /// Looks at what was added to the texts.
  void update();
  /// The answer has a call of its own, or cannot be recovered for another reason.
  void give_up() { has_given_up_ = true; }

  [[nodiscard]] bool has_given_up() const { return has_given_up_; }

  /// Where the text that must be held back starts.
  [[nodiscard]] std::size_t hold_from(protocol::Channel channel) const;

  /// For an answer that has ended normally.
  [[nodiscard]] std::optional<Recovery> recover(const dsml::RequestEchoes& echoes) const;

 private:
  struct Lane {
    std::string text;
    dsml::Scanner scanner;
    /// The blocks before this one have been judged.
    std::size_t next_block = 0;
    std::size_t next_invoke = 0;
    /// The open block can no longer become calls.
    bool is_spoilt = false;
    /// From the first to the last of the finished blocks that may become calls.
    std::optional<Span> sound;
  };

  Lane& lane(protocol::Channel channel) { return lanes_.at(static_cast<std::size_t>(channel)); }
  [[nodiscard]] const Lane& lane(protocol::Channel channel) const {
    return lanes_.at(static_cast<std::size_t>(channel));
  }
  void update(protocol::Channel channel);
  bool is_spoilt(Lane& lane, const dsml::Block& block) const;

  const Toolset& tools_;
  std::array<Lane, 2> lanes_;
  bool has_given_up_ = false;
};

}  // namespace tooltrace::repair
