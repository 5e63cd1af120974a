// What each simulated server refuses, in its own words.
#pragma once

#include <optional>
#include <string>

#include "servers/contract.hpp"
#include "simulator/order.hpp"

namespace tooltrace::simulator {

using servers::Objection;

/// For the first fault only.
std::optional<Objection> objection(const Order& order, std::size_t context_tokens);

}  // namespace tooltrace::simulator
