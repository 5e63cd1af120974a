#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/message.hpp"

namespace tooltrace {

enum class Finish : std::uint8_t {
  /// The answer stopped without saying why.
  none,
  /// The model ended its turn.
  natural,
  calls,
  /// A stop string of the request ended it, wherever the model was.
  stop_string,
  length,
  filtered,
  aborted,
  /// A value that we do not know, and that may therefore mean a cut.
  unknown,
};

/// Reads the finish reasons of all three protocols and of the servers that bend them.
Finish finish_from(std::string_view reason);

struct Answer {
  Message message{.role = Role::assistant};
  bool streamed = false;
  /// It has the shape of its protocol.
  bool readable = false;
  /// As the server wrote it.
  std::string finish_reason;
  Finish finish = Finish::none;
  /// The stop string that ended it, if the server says so. The finish reason may still say that it ends in calls.
  std::optional<std::string> stop_string;
  /// The whole body arrived, or the stream's last event.
  bool closed = false;
  std::optional<std::string> error;
  /// An event of the stream that is not JSON.
  std::string garbled_event;
  std::optional<std::int64_t> output_tokens;
  /// The server confirmed that it continued an earlier answer that it had stored.
  bool continued_on_server = false;

  /// Later deltas of a call repeat its id or name as the empty string.
  bool has_empty_delta_fields = false;
  /// They repeat it as null, as SGLang always does. That means "unchanged" to all but a few agents.
  bool has_null_delta_fields = false;

  [[nodiscard]] bool ended_normally() const { return !error && (finish == Finish::natural || finish == Finish::calls); }
  void set_finish(std::string reason) {
    finish = finish_from(reason);
    finish_reason = std::move(reason);
  }
  [[nodiscard]] bool has_output() const {
    return !message.text.empty() || !message.reasoning.text.empty() || !message.calls.empty();
  }
  /// The server said that the answer is over, and did not report a failure.
  [[nodiscard]] bool is_complete() const {
    return readable && !error && finish != Finish::aborted && (closed || finish != Finish::none);
  }
};

}  // namespace tooltrace
