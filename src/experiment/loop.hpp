// The minimal loop: a client of a few lines, with one tool that has no side effects.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/lab.hpp"

namespace tooltrace::experiment {

struct Task {
  std::string_view name;
  /// The arguments that the first turn is asked for, a call a line. Empty if the model is to work them out.
  std::string_view arguments;
  std::size_t turns_with_calls = 1;

  [[nodiscard]] Message prompt() const;
};

/// The first is a single call.
std::span<const Task> tasks();

inline constexpr std::string_view kNoteTool = "read_note";
std::string note_tool(Protocol protocol);

/// How a server is spoken to.
struct Manner {
  Protocol protocol = Protocol::chat;
  std::string model;
  /// The server whose thinking switch works here.
  std::string switch_of;

  [[nodiscard]] std::string body(std::span<const Message> history, const Variation& variation) const;
};

/// What the tool gives for each call of `turn`, which is the model's `number`th, from 0.
Message results_for(const Task& task, const Message& turn, std::size_t number = 0);

struct LoopRun {
  const Task* task = nullptr;
  Variation variation;
  std::vector<Trial> trials;
  diagnosis::Verdict verdict;
  /// How a loop that is healthy fell short of its task, if it did.
  std::string shortfall;

  [[nodiscard]] bool works() const { return verdict.health == diagnosis::Health::healthy && shortfall.empty(); }
  [[nodiscard]] std::string outcome() const;
};

/// `tool_choice` holds for the first request only. `on_turn` may change a turn before it goes back.
LoopRun run_loop(Lab& lab, const Manner& manner, const Task& task, const Variation& variation,
                 const std::function<void(Message&)>& on_turn = nullptr);

}  // namespace tooltrace::experiment
