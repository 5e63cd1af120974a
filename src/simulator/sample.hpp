// The prompt that a simulated server builds, and what its model then writes, each with the faults that act there.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "serving/rendering.hpp"
#include "simulator/model.hpp"
#include "simulator/order.hpp"

namespace tooltrace::simulator {

struct Sample {
  std::string prompt;
  /// What follows the prompt, through EOS unless it was cut.
  std::string completion;
  bool is_cut = false;
  serving::Parsing parsing;
  /// The one that ended the completion, which holds it.
  std::string stop_string;

  /// As an engine does, which looks for them in the reasoning and the markup too.
  void end_at_first_of(const std::vector<std::string>& stop_strings);
  void cut_to(std::int64_t most_tokens);
};

serving::Rendering render_prompt(const Order& order);

Sample take_sample(const Order& order, serving::Rendering rendering, const Model& model);

}  // namespace tooltrace::simulator
