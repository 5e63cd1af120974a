// Decides what reasoning one replayed turn should carry. It restores only what was seen, and never invents any.
#pragma once

#include <optional>

#include "conversation/message.hpp"
#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::repair {

/// What the server wants of a turn.
struct Wants {
  ReasoningField field;
  /// It would refuse this turn without reasoning.
  bool demands_reasoning = false;
};

struct Restoration {
  /// Unset if the turn is to stay as it is.
  std::optional<Reasoning> reasoning;
  std::optional<trace::Repair::Kind> kind;
};

/// `original` is the turn's reasoning as the server gave it, or null if the turn is not known.
Restoration restore(const Message& turn, const Reasoning* original, const Wants& wants);

/// Whether the turn's first element holds text of the client's beside `sent`, which writing one field would lose.
bool has_second_text(json::Value item, const Reasoning& sent, const Reasoning* original);

}  // namespace tooltrace::repair
