// Exact methods for counts, since a cell often has no failure at all.
#pragma once

#include <optional>
#include <utility>
#include <vector>

namespace tooltrace::experiment {

struct Rate {
  std::size_t count = 0;
  std::size_t total = 0;

  [[nodiscard]] double share() const {
    return total == 0 ? 0 : static_cast<double>(count) / static_cast<double>(total);
  }
};

inline constexpr double kLevel = 0.05;

/// Clopper and Pearson's 95% interval.
std::pair<double, double> interval_of(Rate rate);

/// Fisher's exact test, two-sided.
double fisher_p(Rate first, Rate second);

/// Holm's correction, in the same order.
std::vector<double> adjusted(const std::vector<double>& p_values);

/// The lowest rate above that of `control` that `trials` would show four times in five, as one of `tests`. Unset if
/// none.
std::optional<double> detectable_rate(Rate control, std::size_t trials, std::size_t tests);

}  // namespace tooltrace::experiment
