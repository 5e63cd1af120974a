#include "cli/quantities.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/number.hpp"
#include "support/text.hpp"

namespace tooltrace::cli {
namespace {

std::optional<std::int64_t> scaled(std::string_view text, const std::map<std::string_view, double>& units) {
  constexpr double kLargestCount = 1e6;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> count = parse_number<double>(text.substr(0, digits));
  const auto unit = units.find(trim(text.substr(digits)));
  if (!count || *count > kLargestCount || unit == units.end()) return std::nullopt;
  return std::llround(*count * unit->second);
}

}  // namespace

std::optional<std::chrono::seconds> parse_age(std::string_view text) {
  constexpr std::int64_t kLongest = std::int64_t{1000} * 365 * 86'400;
  const std::optional<std::int64_t> seconds =
      scaled(text, {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}, {"w", 604'800}});
  return seconds ? std::optional(std::chrono::seconds(std::min(*seconds, kLongest))) : std::nullopt;
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  if (text.ends_with('m')) return std::nullopt;
  return scaled(lower(text), {{"k", 1e3},
                              {"kb", 1e3},
                              {"m", 1e6},
                              {"mb", 1e6},
                              {"g", 1e9},
                              {"gb", 1e9},
                              {"t", 1e12},
                              {"tb", 1e12},
                              {"kib", 0x1p10},
                              {"mib", 0x1p20},
                              {"gib", 0x1p30},
                              {"tib", 0x1p40}});
}

}  // namespace tooltrace::cli
