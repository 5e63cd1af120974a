#pragma once

#include <optional>

#include "conversation/answer.hpp"
#include "conversation/request.hpp"
#include "protocol/request_reader.hpp"
#include "trace/line.hpp"

namespace tooltrace::trace {

/// What the bodies of a call to a model mean.
struct Reading {
  Request request;
  Answer answer;
  /// Set if the client got another answer than the server gave.
  std::optional<Answer> delivered;

  [[nodiscard]] const Answer& received() const { return delivered ? *delivered : answer; }
};

/// `body` is the exchange's answer, or the one that was delivered in its place.
Answer read_answer(Protocol protocol, const Exchange& exchange, std::string_view body);

/// Unset if the exchange is not a call to a model. `cut` is that of its request.
std::optional<Reading> read_bodies(const Exchange& exchange, const protocol::Cut& cut, protocol::RequestReader& reader);

/// The client's own list of messages, read as if it had been sent.
Request read_unserialised(Protocol protocol, std::string_view messages, protocol::RequestReader& reader);

}  // namespace tooltrace::trace
