// llama.cpp shows the last prompt and completion of each slot, and does not say whose they are. A slot is taken for a
// request's only if everything that is known of the request and its answer fits, and no other slot with other text
// does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/method.hpp"
#include "conversation/answer.hpp"
#include "json/value.hpp"

namespace tooltrace::capture {

struct SlotClues {
  std::optional<std::int64_t> tokens;
  std::vector<std::string> in_prompt;
  std::vector<std::string> in_completion;
  /// The prompt as `/apply-template` gives it, without its BOS.
  std::optional<std::string> prompt;

  static SlotClues of(const Request& request, const Answer& answer);
};

/// `slots` is the answer of `GET /slots`.
std::optional<Captured> find_own_slot(json::Value slots, const SlotClues& clues);

}  // namespace tooltrace::capture
