#pragma once

#include <vector>

#include "conversation/message.hpp"

namespace tooltrace::experiment {

/// A coding agent's session of about `bytes`, made with the minimal loop's tool. It ends in an answer, so that any task
/// can follow. The same size gives the same history.
std::vector<Message> long_history(std::size_t bytes);

}  // namespace tooltrace::experiment
