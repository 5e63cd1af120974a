// All that must be the same before a difference between two runs can be put down to their artifacts.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "experiment/matrix_requests.hpp"

namespace tooltrace::experiment {

/// A JSON object of texts, with only what is known.
std::string conditions_of(const Arm& arm, const std::string& request, std::uint64_t seed);

struct Condition {
  std::string_view key;
  std::string_view title;
};

/// The artifact is not among them.
std::span<const Condition> conditions();

}  // namespace tooltrace::experiment
