// What each trial of a matrix came to, and what the trials show together.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "experiment/design.hpp"
#include "experiment/statistics.hpp"
#include "experiment/trial.hpp"
#include "json/value.hpp"

namespace tooltrace::experiment {

struct Outcome {
  enum class Kind : std::uint8_t { passed, lost, rate_limited, refused };

  std::string cell;
  std::size_t trial = 0;
  Kind kind = Kind::passed;
  /// Of a lost call: one boundary, or those that fit, such as "model or parser".
  std::string boundary;
  std::string code;
  std::string summary;
  /// "valid", "no invoke", "wrapper damaged", "broken" or "unfit". Empty without the raw completion.
  std::string raw_shape;
  /// Digests, which are 0 for what is missing.
  Hash raw = 0;
  Hash parsed = 0;
  Hash prompt = 0;
  bool has_call = false;
  bool streamed = false;
  std::int64_t input_tokens = 0;
  std::int64_t conversation = 0;

  /// `verdict` is that of the whole trial, and `first` its request for a call.
  static Outcome of(const Cell& cell, std::size_t trial, const diagnosis::Verdict& verdict, const Trial& first);
  static Outcome from_json(json::Value line);
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] bool counts() const { return kind == Kind::passed || kind == Kind::lost; }
};

struct CellTally {
  Cell cell;
  Rate lost;
  std::map<std::string, std::size_t> by_boundary;
  std::size_t rate_limited = 0;
  std::size_t refused = 0;
  std::int64_t input_tokens = 0;
  /// The first trial that was lost, or else refused.
  std::optional<Outcome> example;
};

struct Effect {
  Contrast contrast;
  Rate rate;
  Rate control;
  double p = 1;
  double adjusted_p = 1;

  [[nodiscard]] bool was_tested() const { return rate.total > 0 && control.total > 0; }
  [[nodiscard]] bool is_significant() const { return was_tested() && adjusted_p <= kLevel; }
};

struct Tally {
  std::vector<CellTally> cells;
  std::vector<Effect> effects;

  [[nodiscard]] std::set<Factor> implicated() const;
  [[nodiscard]] std::size_t tests() const {
    return static_cast<std::size_t>(std::ranges::count_if(effects, &Effect::was_tested));
  }
};

Tally tally(const Design& design, const std::vector<Outcome>& outcomes);

}  // namespace tooltrace::experiment
