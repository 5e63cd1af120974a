#include "experiment/statistics.hpp"

#include <boost/math/distributions/binomial.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tooltrace::experiment {
namespace {

using Binomial = boost::math::binomial_distribution<double>;

constexpr double kPower = 0.8;

double real(std::size_t number) { return static_cast<double>(number); }

/// The fewest failures among `trials` that differ upwards from `control`. More than `trials` if none do.
std::size_t fewest_significant(Rate control, std::size_t trials, double level) {
  auto low = static_cast<std::size_t>(control.share() * real(trials));
  std::size_t high = trials + 1;
  while (low + 1 < high) {
    const std::size_t middle = (low + high) / 2;
    (fisher_p(control, {middle, trials}) <= level ? high : low) = middle;
  }
  return high;
}

}  // namespace

std::pair<double, double> interval_of(Rate rate) {
  if (rate.total == 0) return {0, 1};
  return {Binomial::find_lower_bound_on_p(real(rate.total), real(rate.count), kLevel / 2),
          Binomial::find_upper_bound_on_p(real(rate.total), real(rate.count), kLevel / 2)};
}

double fisher_p(Rate first, Rate second) {
  const std::size_t failures = first.count + second.count;
  const std::size_t fewest = failures - std::min(failures, second.total);
  // The logarithm of each table's weight, from that of the one before it.
  std::vector<double> weights = {0};
  for (std::size_t own = fewest; own < std::min(failures, first.total); ++own) {
    weights.push_back(weights.back() + std::log(real(first.total - own) * real(failures - own) /
                                                (real(own + 1) * real(second.total + own + 1 - failures))));
  }
  const double largest = std::ranges::max(weights);
  const double seen = weights[first.count - fewest] + 1e-7;
  double all = 0;
  double as_rare = 0;
  for (const double weight : weights) {
    all += std::exp(weight - largest);
    if (weight <= seen) as_rare += std::exp(weight - largest);
  }
  return as_rare / all;
}

std::vector<double> adjusted(const std::vector<double>& p_values) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return p_values[index]; });
  std::vector<double> result(p_values.size());
  double highest = 0;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    highest = std::clamp(p_values[order[rank]] * real(order.size() - rank), highest, 1.0);
    result[order[rank]] = highest;
  }
  return result;
}

std::optional<double> detectable_rate(Rate control, std::size_t trials, std::size_t tests) {
  if (control.total == 0 || trials == 0) return std::nullopt;
  std::vector<std::pair<double, std::size_t>> thresholds;
  const Binomial controls(real(control.total), control.share());
  for (std::size_t count = 0; count <= control.total; ++count) {
    if (const double chance = pdf(controls, real(count)); chance > 1e-5)
      thresholds.emplace_back(
          chance, fewest_significant({count, control.total}, trials, kLevel / real(std::max<std::size_t>(1, tests))));
  }
  for (auto percent = static_cast<int>(control.share() * 100) + 1; percent <= 100; ++percent) {
    const Binomial failures(real(trials), percent / 100.0);
    double power = 0;
    for (const auto& [chance, fewest] : thresholds)
      power += fewest > trials ? 0 : chance * cdf(complement(failures, real(fewest - 1)));
    if (power >= kPower) return percent / 100.0;
  }
  return std::nullopt;
}

}  // namespace tooltrace::experiment
