// What is kept of an exchange, so that later lines of the trace can be judged against it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "conversation/answer.hpp"
#include "conversation/toolset.hpp"
#include "diagnosis/completion.hpp"
#include "diagnosis/finding.hpp"
#include "diagnosis/next_experiment.hpp"
#include "trace/line.hpp"
#include "trace/linker.hpp"

namespace tooltrace::diagnosis {

/// What became of one call that the client got.
struct Track {
  Fitness fitness = Fitness::unfit;
  std::vector<trace::ClientEvent> events;
  /// The call as the next request has it.
  std::optional<Call> replayed;
  /// The start of its result there.
  std::optional<ToolResult> result;

  [[nodiscard]] std::size_t count(trace::ClientEvent::Kind kind) const {
    return static_cast<std::size_t>(std::ranges::count(events, kind, &trace::ClientEvent::kind));
  }
};

/// The first request that followed a turn.
struct Sequel {
  std::int64_t exchange = 0;
  bool replays_turn = false;
  bool accepted = false;
  /// It refers to the turn as stored on the server.
  bool refers_to_turn = false;
  /// What the server said of it, if it refused it.
  std::string complaint;
  /// The roles from where the turn belongs, such as "assistant, user".
  std::string order;
  /// The start of what the user said after the turn.
  std::string user_text;
  /// The id of a result that matches no call.
  std::optional<std::string> stray_result_id;
};

struct Turn {
  std::int64_t exchange = 0;
  trace::ConversationId conversation = 0;
  std::optional<trace::TurnIndex> retries;
  std::optional<trace::TurnIndex> parent;
  /// As the client got it.
  Answer answer;
  /// Of the server that answered it, with what later lines say of that server.
  std::shared_ptr<const trace::Environment> environment;
  std::shared_ptr<const Toolset> tools;
  Hash parameters = 0;
  Setting setting;
  /// How many of the request's turns had reasoning.
  std::size_t reasonings_sent = 0;
  /// How many times running the history already held this turn's calls, with one result.
  std::size_t times_made_before = 0;
  /// What would give the raw completion, where it was wanted and is missing.
  std::string raw_advice;
  trace::Lacks lacks;
  bool accepted = false;
  bool wrote_sound_invoke = false;
  bool ignored_stream_flag = false;
  /// A 429, a 5xx or a silence before any output.
  bool may_be_transient = false;
  /// The agent reported events in this conversation.
  bool watched = false;
  bool agent_stopped = false;
  /// Those that the exchange shows by itself or against its parent. Those of `tracks` are worked out when needed.
  Findings findings;
  /// One for each call of `answer`.
  std::vector<Track> tracks;
  std::optional<Sequel> sequel;
  /// The exchange that sent this turn's request once more.
  std::optional<std::int64_t> repeated_in;
};

}  // namespace tooltrace::diagnosis
