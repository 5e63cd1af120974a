#include "experiment/design.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/error.hpp"

namespace tooltrace::experiment {

Factor factor_named(std::string_view name) {
  std::string plain(name);
  std::ranges::replace(plain, '-', '_');
  const auto* const found = std::ranges::find(kFactorNames, plain);
  if (found == kFactorNames.end())
    throw Error(fmt::format("\"{}\" is no factor. They are {}", name, fmt::join(kFactorNames, ", ")));
  return static_cast<Factor>(found - kFactorNames.begin());
}

std::string Cell::name() const {
  std::vector<std::string_view> parts;
  parts.reserve(varied.size() + 1);
  for (const Factor factor : varied) parts.push_back(name_of(factor));
  if (thinking_off) parts.emplace_back("thinking_off");
  return parts.empty() ? "baseline" : fmt::format("{}", fmt::join(parts, "+"));
}

Design make_design(const std::vector<Factor>& factors, std::optional<std::pair<Factor, Factor>> cross,
                   bool required_stops_thinking) {
  Design design{{Cell{}}};
  const auto contrast = [&](Factor factor, std::set<Factor> varied) {
    const bool thinking_off = required_stops_thinking && varied.contains(Factor::tool_choice);
    const Cell cell{std::move(varied), thinking_off};
    Cell control = cell;
    control.varied.erase(factor);
    for (const Cell& each : {control, cell}) {
      if (std::ranges::count(design.cells, each) == 0) design.cells.push_back(each);
    }
    design.contrasts.push_back({factor, cell, std::move(control)});
  };
  for (const Factor factor : std::set(factors.begin(), factors.end())) contrast(factor, {factor});
  if (!cross) return design;
  for (const Factor factor : {cross->first, cross->second}) contrast(factor, {cross->first, cross->second});
  return design;
}

}  // namespace tooltrace::experiment
