// Follows each call of a trace through the six boundaries, one line at a time. A file and a live gateway use the same
// class: the first keeps every turn and asks for the verdict, the second keeps the latest and listens for findings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "diagnosis/events.hpp"
#include "diagnosis/habits.hpp"
#include "diagnosis/history.hpp"
#include "diagnosis/scene.hpp"
#include "diagnosis/turn.hpp"
#include "diagnosis/verdict.hpp"
#include "protocol/request_reader.hpp"
#include "trace/linker.hpp"
#include "trace/reading.hpp"

namespace tooltrace::diagnosis {

class Diagnoser {
 public:
  struct Options {
    bool expect_call = false;
    /// Beyond either, the oldest turns are forgotten.
    std::size_t most_turns = std::numeric_limits<std::size_t>::max();
    std::size_t most_bytes = std::numeric_limits<std::size_t>::max();
    /// Told of each finding once, when it is first known. Later lines may still soften it.
    std::function<void(const Finding&)> on_finding;
    /// Told when a request carries the answer of an earlier exchange back, with the turn as it has it.
    std::function<void(std::int64_t earlier, const Message& replay)> on_replay;
    /// Asked for the conversation of a turn that is replayed, but was not seen here. If it is `in_doubt`, a twin was
    /// seen, and only a turn with the same ids counts.
    std::function<std::optional<trace::ConversationId>(const trace::Exchange&, const HistoryEntry&, bool in_doubt)>
        find_conversation;
  };

  explicit Diagnoser(Options options);
  Diagnoser(const Diagnoser&) = delete;
  Diagnoser& operator=(const Diagnoser&) = delete;
  ~Diagnoser() = default;

  /// Numbers the exchanges from 1, and reads them.
  void add(const trace::Line& line);
  /// For a caller that has read the bodies and has its own numbers. A new conversation takes `number` as its id.
  trace::ConversationId add(std::int64_t number, const trace::Exchange& exchange, trace::Reading reading);
  /// Gives the conversation of a client event's call, if it is known.
  std::optional<trace::ConversationId> add(const trace::Note& note);

  Verdict finish();
  [[nodiscard]] const std::deque<Turn>& turns() const { return turns_.kept; }

 private:
  void look_elsewhere(const trace::Exchange& exchange, const HistoryEntry& replay, trace::Link& link);
  void check_request(Turn& added, const Scene& scene, const trace::Link& link);
  void check_outcome(Turn& added, const trace::Exchange& exchange, const trace::Reading& reading,
                     const trace::Link& link);
  void check_partial(Turn& added, const Scene& scene, const trace::Link& link);
  void compare_with_parent(Turn& added, Request request, const trace::Link& link);
  void share_environment();
  void check_late_flags();
  void complete(Verdict& verdict);
  Past past_of(const Scene& scene, const trace::Link& link);
  void remember(Turn added);
  void update_calls(Turn& holder, const std::function<void()>& change) const;

  Options options_;
  protocol::RequestReader reader_;
  ToolObjections tool_objections_;
  trace::Linker linker_;
  trace::Environment environment_;
  /// That of the latest turns.
  std::shared_ptr<trace::Environment> shared_environment_ = std::make_shared<trace::Environment>();
  Turns turns_;
  EventPlacer events_{turns_};
  std::size_t bytes_ = 0;
  std::int64_t exchanges_ = 0;

  std::string last_server_error_;
  std::string_view caveat_;
  bool has_new_environment_ = false;
  /// The latest requests that no other continues yet. A live gateway keeps none.
  std::deque<std::pair<trace::TurnIndex, Request>> open_requests_;
  std::optional<std::pair<trace::TurnIndex, Finding>> missing_call_;
};

}  // namespace tooltrace::diagnosis
