#include "redact/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/number.hpp"

namespace tooltrace::redact {
namespace {

/// Where it is free to choose, a stand-in is one that nobody takes for the real value.
constexpr double kUsualFirst = 7001;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

double Numbers::choose(double number) {
  const auto above = bounds_.upper_bound(number);
  const double low = above == bounds_.begin() ? -kInfinity : *std::prev(above);
  const double high = above == bounds_.end() ? kInfinity : *above;
  if (low == number) return number;
  if (number != std::floor(number)) {
    const double from = std::max(low, std::min(high - 1, kUsualFirst));
    return from + ((std::min(high, std::floor(from) + 1) - from) / static_cast<double>(chosen_.size() + 2));
  }
  const double first = std::min(std::max(kUsualFirst, std::floor(low) + 1), std::ceil(high) - 1);
  const double room_above = std::ceil(high) - first;
  for (double& tried = tried_[low];;) {
    const double step = tried++;
    const double candidate = step < room_above ? first + step : first - 1 - (step - room_above);
    // Beyond 2^53, a step changes nothing.
    if (taken_.insert(candidate).second || std::abs(candidate) >= 0x1p53) return candidate;
  }
}

std::string Numbers::stand_in(std::string_view number) {
  const double value = parse_number<double>(number).value_or(std::numeric_limits<double>::max());
  if (!std::isfinite(value)) return std::string(number);
  const bool is_rounded = std::abs(value) >= 0x1p53 && number.find_first_of(".eE") == std::string_view::npos;
  const std::pair key(value, std::string(is_rounded ? number : ""));
  auto known = chosen_.find(key);
  if (known == chosen_.end()) known = chosen_.emplace(key, choose(value)).first;
  return fmt::format("{}", known->second);
}

}  // namespace tooltrace::redact
