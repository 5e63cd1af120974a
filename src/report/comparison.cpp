#include "report/comparison.hpp"

#include <array>

#include "report/figures.hpp"
#include "support/text.hpp"

namespace tooltrace::report {

namespace {

using experiment::Held;

std::string_view name_of(Held::State state) {
  constexpr std::array<std::string_view, 3> kNames = {"same", "differs", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace

std::string comparison_text(const experiment::Comparison& comparison, std::string_view format,
                            const Terminal& terminal) {
  constexpr std::array<std::string_view, 3> kSigns = {"✓ ", "✗ ", "? "};
  constexpr std::size_t kShownBytes = 70;
  Table held{{"held fixed", "", "A", "B"}};
  const auto add = [&](const Held& each, std::string_view sign) {
    held.rows.push_back({std::string(each.title), std::string(sign).append(name_of(each.state)),
                         abridge(each.values[0], kShownBytes), abridge(each.values[1], kShownBytes)});
  };
  for (const Held& each : comparison.held) add(each, kSigns.at(static_cast<std::size_t>(each.state)));
  add(comparison.artifact, "  ");
  Table gaps{{"cell", "measure", "A", "B", "noise", "corrected p", "same text: across", "within"}};
  for (const experiment::Gap& gap : comparison.gaps) {
    gaps.rows.push_back({gap.cell, gap.layer == "raw" ? "raw is valid" : "call returned", out_of(gap.good[0]),
                         out_of(gap.good[1]), percent(gap.noise),
                         (gap.differs() ? "✗ " : "  ") + p_text(gap.adjusted_p), out_of(gap.same_across),
                         out_of(gap.same_within)});
  }
  return tables_and_lines({held, gaps}, comparison.conclusions, format, terminal);
}

std::string comparison_json(const experiment::Comparison& comparison) {
  const auto entry_of = [](const Held& each) {
    return json::Object().add("state", name_of(each.state)).add("a", each.values[0]).add("b", each.values[1]);
  };
  json::Object held;
  std::array<json::Array, 3> by_state;
  for (const Held& each : comparison.held) {
    held.add(each.key, entry_of(each));
    by_state.at(static_cast<std::size_t>(each.state)).add(each.key);
  }
  json::Array gaps;
  for (const experiment::Gap& gap : comparison.gaps) {
    json::Object entry;
    entry.add("cell", gap.cell)
        .add("layer", gap.layer)
        .add("a", rate_json(gap.good[0]))
        .add("b", rate_json(gap.good[1]))
        .add("noise", json::Raw{real(gap.noise)});
    entry.add("adjusted_p", json::Raw{real(gap.adjusted_p)})
        .add("differs", gap.differs())
        .add("text_differs", gap.text_differs());
    gaps.add(
        entry.add("same_text_across", rate_json(gap.same_across)).add("same_text_within", rate_json(gap.same_within)));
  }
  json::Object object;
  object.add("first_difference", comparison.first_difference)
      .add("blames_artifact", comparison.blames_artifact)
      .add("differs", by_state[1])
      .add("unknown", by_state[2]);
  return object.add("artifact", entry_of(comparison.artifact))
      .add("held", held)
      .add("measures", gaps)
      .add("conclusions", list_of(comparison.conclusions))
      .take();
}

}  // namespace tooltrace::report
