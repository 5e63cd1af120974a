// The prompt that a simulated server builds, and what its model then writes, each with the faults that act there.
#pragma once

#include <string>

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
};

serving::Rendering render_prompt(const Order& order);

Sample take_sample(const Order& order, serving::Rendering rendering, const Model& model);

}  // namespace tooltrace::simulator
