#include "experiment/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "experiment/conditions.hpp"
#include "support/error.hpp"

namespace tooltrace::experiment {
namespace {

using State = Held::State;
using Trials = std::map<std::size_t, const Outcome*>;

Held held(std::string_view key, std::string_view title, std::string first, std::string second) {
  const bool is_known = !first.empty() && !second.empty();
  const State if_known = first == second ? State::same : State::differs;
  return {key, title, {std::move(first), std::move(second)}, is_known ? if_known : State::unknown};
}

std::string value_of(const Side& side, std::string_view key) {
  const json::Document known(side.conditions);
  if (key == "rendered_prompt") {
    const auto has_it = [](const Outcome& outcome) { return outcome.cell == "baseline" && outcome.prompt != 0; };
    const auto found = std::ranges::find_if(side.outcomes, has_it);
    return found == side.outcomes.end() ? "" : fmt::format("{:016x}", found->prompt);
  }
  return known[key].string();
}

Held held_condition(const Condition& condition, const Side& first, const Side& second) {
  const auto by = [&](std::string_view key) {
    return held(condition.key, condition.title, value_of(first, key), value_of(second, key));
  };
  if (condition.key == "runtime" && by("runtime").state == State::unknown && by("server").state == State::differs)
    return by("server");
  if (condition.key != "context") return by(condition.key);
  if (by("window").state == State::differs) return by("window");
  const auto described = [&](const Side& side) {
    return first.context_tokens == 0 || second.context_tokens == 0 ? "short"
                                                                   : fmt::format("{} tokens", side.context_tokens);
  };
  return held(condition.key, condition.title, described(first), described(second));
}

struct Layer {
  std::string_view name;
  Hash Outcome::* text;
  std::optional<bool> (*is_good)(const Outcome&);
};

constexpr std::array<Layer, 2> kLayers = {{
    {"raw", &Outcome::raw,
     [](const Outcome& outcome) {
       return outcome.raw_shape.empty() ? std::nullopt : std::optional(outcome.raw_shape == "valid");
     }},
    {"parsed", &Outcome::parsed, [](const Outcome& outcome) { return std::optional(outcome.has_call); }},
}};

void count(Rate& rate, bool holds) {
  ++rate.total;
  rate.count += holds ? 1 : 0;
}

Gap measure(const std::string& cell, const Layer& layer, const std::array<Trials, 2>& sides) {
  Gap gap{cell, layer.name};
  for (std::size_t side = 0; side < sides.size(); ++side) {
    std::array<Rate, 2> halves{};
    for (const auto& [trial, outcome] : sides.at(side)) {
      const std::optional<bool> is_good = layer.is_good(*outcome);
      if (!is_good) continue;
      count(gap.good.at(side), *is_good);
      count(halves.at(trial % 2), *is_good);
      const auto count_pair = [&, own = outcome](Rate& rate, const Trials& trials, std::size_t number) {
        if (const auto other = trials.find(number); other != trials.end() && layer.is_good(*other->second))
          count(rate, own->*layer.text == other->second->*layer.text);
      };
      if (trial % 2 == 0) count_pair(gap.same_within, sides.at(side), trial + 1);
      if (side == 0) count_pair(gap.same_across, sides[1], trial);
    }
    if (halves[0].total > 0 && halves[1].total > 0)
      gap.noise = std::max(gap.noise, std::abs(halves[0].share() - halves[1].share()));
  }
  return gap;
}

std::vector<Gap> measure_all(const Side& first, const Side& second) {
  std::map<std::string, std::array<Trials, 2>> cells;
  for (const auto& [side, index] : {std::pair(&first, 0U), {&second, 1U}}) {
    for (const Outcome& outcome : side->outcomes) {
      if (outcome.counts()) cells[outcome.cell].at(index)[outcome.trial] = &outcome;
    }
  }
  std::vector<Gap> gaps;
  std::vector<double> p_values;
  std::vector<double> text_p_values;
  for (const auto& [cell, sides] : cells) {
    for (const Layer& layer : kLayers) {
      Gap gap = measure(cell, layer, sides);
      if (gap.good[0].total == 0 || gap.good[1].total == 0) continue;
      p_values.push_back(fisher_p(gap.good[0], gap.good[1]));
      text_p_values.push_back(fisher_p(gap.same_across, gap.same_within));
      gaps.push_back(std::move(gap));
    }
  }
  p_values = adjusted(p_values);
  text_p_values = adjusted(text_p_values);
  for (std::size_t index = 0; index < gaps.size(); ++index) {
    gaps[index].adjusted_p = p_values[index];
    gaps[index].text_p = text_p_values[index];
  }
  return gaps;
}

std::string titles_where(const std::vector<Held>& all, State state) {
  std::vector<std::string_view> titles;
  for (const Held& each : all) {
    if (each.state == state) titles.push_back(each.title);
  }
  return fmt::format("{}", fmt::join(titles, ", "));
}

std::string rates_of(const Gap& gap) {
  return fmt::format("{} of {} in A and {} of {} in B, in the cell {}", gap.good[0].count, gap.good[0].total,
                     gap.good[1].count, gap.good[1].total, gap.cell);
}

void locate(Comparison& result) {
  const auto find = [&result](std::string_view layer, const auto& is_wanted) -> const Gap* {
    const auto found = std::ranges::find_if(
        result.gaps, [&](const Gap& gap) { return gap.layer == layer && std::invoke(is_wanted, gap); });
    return found == result.gaps.end() ? nullptr : &*found;
  };
  std::vector<std::string>& said = result.conclusions;
  if (const Gap* raw = find("raw", &Gap::differs)) {
    result.first_difference = "raw";
    said.push_back(fmt::format("The first difference is in the raw completion: valid DSML in {}.", rates_of(*raw)));
  } else if (const Gap* parsed = find("parsed", &Gap::differs)) {
    result.first_difference = "parsed";
    const Gap* const own_raw = find("raw", [parsed](const Gap& gap) { return gap.cell == parsed->cell; });
    // The valid completions of the worse run must outnumber its calls by more than chance.
    const std::size_t worse = parsed->good[0].share() < parsed->good[1].share() ? 0 : 1;
    const bool wrote_them = own_raw != nullptr && own_raw->good.at(worse).count > parsed->good.at(worse).count &&
                            fisher_p(own_raw->good.at(worse), parsed->good.at(worse)) <= kLevel;
    said.push_back(wrote_them ? fmt::format("Both wrote valid DSML, and calls were returned in {}. The parser path, "
                                            "not the bit width, is the first failure.",
                                            rates_of(*parsed))
                              : fmt::format("Calls were returned in {}. The raw completions do not show whether the "
                                            "model, the parser or the runtime made that difference.",
                                            rates_of(*parsed)));
  } else {
    result.first_difference = "none";
    const Gap& first = result.gaps.back();
    const std::optional<double> rate = detectable_rate({first.good[0].total - first.good[0].count, first.good[0].total},
                                                       first.good[1].total, result.gaps.size());
    said.push_back("There is no evidence that one run loses more calls than the other. " +
                   (rate ? fmt::format("These repeats can miss a loss rate below {:.0f}% in B.", *rate * 100)
                         : "These repeats are too few to show any difference."));
    if (find("raw", &Gap::text_differs) != nullptr)
      said.emplace_back("Their raw texts differ more than those of one run do.");
  }
}

void attribute(Comparison& result) {
  std::vector<std::string>& said = result.conclusions;
  const std::string differing = titles_where(result.held, State::differs);
  const std::string unknown = titles_where(result.held, State::unknown);
  if (!differing.empty()) {
    said.push_back(fmt::format("The runs differ in: {}. So the artifact is not blamed: hold that fixed, and run again.",
                               differing));
  } else if (result.first_difference == "raw" && result.artifact.state == State::same) {
    said.emplace_back("The artifact is the same in both, so it is not the cause.");
  } else if (result.first_difference == "raw") {
    result.blames_artifact = result.artifact.state == State::differs && unknown.empty();
    said.emplace_back(
        result.blames_artifact
            ? "All else was held fixed, so the artifact makes the difference."
            : "Nothing else that is known differs, so the artifact is the suspect, and no more than that.");
  }
  if (!unknown.empty())
    said.push_back(fmt::format("Not known to be the same: {}. --environment can state them.", unknown));
}

}  // namespace

Comparison compare(const Side& first, const Side& second) {
  Comparison result{
      held("artifact", "artifact", value_of(first, "artifact_sha256"), value_of(second, "artifact_sha256"))};
  if (result.artifact.state == State::unknown) {
    result.artifact = held("artifact", "artifact", value_of(first, "artifact"), value_of(second, "artifact"));
    // Two files can have one name.
    if (result.artifact.state == State::same) result.artifact.state = State::unknown;
  }
  for (const Condition& condition : conditions()) result.held.push_back(held_condition(condition, first, second));
  result.gaps = measure_all(first, second);
  if (result.gaps.empty()) throw Error("the two runs have no cell in common with a trial that counts");
  locate(result);
  attribute(result);
  return result;
}

}  // namespace tooltrace::experiment
