// An A/B of two runs, which blames the artifact only if nothing else differs.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/tally.hpp"

namespace tooltrace::experiment {

struct Side {
  std::string name;
  /// As `conditions_of` gives them.
  std::string conditions;
  std::int64_t context_tokens = 0;
  std::vector<Outcome> outcomes;
};

struct Held {
  enum class State : std::uint8_t { same, differs, unknown };

  std::string_view key;
  std::string_view title;
  std::array<std::string, 2> values;
  State state = State::unknown;
};

/// One measure of one cell, in both runs.
struct Gap {
  std::string cell;
  /// "raw" or "parsed".
  std::string_view layer;
  /// Valid DSML, or calls returned.
  std::array<Rate, 2> good;
  /// How far the odd and the even trials of one run lie apart, at most.
  double noise = 0;
  double adjusted_p = 1;
  /// Pairs with the very same text: across the runs with one seed, and within a run.
  Rate same_across;
  Rate same_within;
  double text_p = 1;

  [[nodiscard]] bool differs() const { return adjusted_p <= kLevel; }
  [[nodiscard]] bool text_differs() const { return text_p <= kLevel && same_across.share() < same_within.share(); }
};

struct Comparison {
  Held artifact;
  std::vector<Held> held;
  std::vector<Gap> gaps;
  /// "raw", "parsed" or "none".
  std::string_view first_difference;
  bool blames_artifact = false;
  /// A sentence each.
  std::vector<std::string> conclusions;
};

/// Throws `Error` if the two have no cell in common.
Comparison compare(const Side& first, const Side& second);

}  // namespace tooltrace::experiment
