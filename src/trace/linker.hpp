// Links exchanges into conversations by their content. Headers and call ids are only hints: ids repeat, title and
// memory requests interleave, arguments are re-serialised and histories are compacted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "conversation/answer.hpp"
#include "conversation/request.hpp"
#include "trace/line.hpp"

namespace tooltrace::trace {

using ConversationId = std::int64_t;

/// Counts the exchanges given to one linker, from 0.
using TurnIndex = std::size_t;

struct Link {
  /// Unset if the exchange starts a conversation.
  std::optional<ConversationId> conversation;
  /// An exchange that failed, and whose messages this one sends again.
  std::optional<TurnIndex> retries;
  /// It was answered, and the same session asks it again. Without a session, that would be a new run.
  std::optional<TurnIndex> repeats;
  /// The exchange whose answer this one carries back, or ought to.
  std::optional<TurnIndex> parent;
  /// The history's entries from `replay_begin` up to `replay_end` are the last turn of the model. They are none if the
  /// parent's answer was left out, and then say where it belongs.
  std::size_t replay_begin = 0;
  std::size_t replay_end = 0;
  /// All that the parent sent is still there.
  bool history_intact = false;

  [[nodiscard]] bool has_replay() const { return replay_end > replay_begin; }
};

class Linker {
 public:
  Linker();
  Linker(const Linker&) = delete;
  Linker& operator=(const Linker&) = delete;
  ~Linker();

  [[nodiscard]] Link find(const Exchange& exchange, const Request& request) const;
  /// `answer` is what the client got.
  void add(const Exchange& exchange, const Request& request, const Answer& answer, const Link& link,
           ConversationId conversation);
  void forget_oldest();

 private:
  class Index;
  std::unique_ptr<Index> index_;
};

}  // namespace tooltrace::trace
