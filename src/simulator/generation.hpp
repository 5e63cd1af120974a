#pragma once

#include <optional>
#include <string>

#include "simulator/delivery.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

struct Generated {
  Delivery delivery;
  /// Unset if the request was refused.
  std::optional<Sample> sample;
};

/// The whole answer to a call of the model.
Generated generate(const Order& order, const Model& model, std::size_t context_tokens);

/// The body in which this server would give `sample`.
std::string write_answer(const Order& order, const Sample& sample);

}  // namespace tooltrace::simulator
