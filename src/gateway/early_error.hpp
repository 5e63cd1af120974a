// Finds an error that a server sends in place of any output: with a status, or behind a 200.
#pragma once

#include <optional>

#include "conversation/request.hpp"
#include "net/client.hpp"
#include "repair/plan.hpp"

namespace tooltrace::gateway {

struct AnswerStart {
  /// More must come before it is known whether this is an error.
  bool is_undecided = false;
  std::optional<repair::ServerError> error;
};

/// `answer` has its status.
AnswerStart read_answer_start(Protocol protocol, const net::Incoming& answer);

}  // namespace tooltrace::gateway
