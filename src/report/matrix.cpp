#include "report/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "report/table.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

using experiment::CellTally;
using experiment::Effect;
using experiment::Held;
using experiment::Rate;
using experiment::Tally;

std::string percent(double share) { return fmt::format("{:.0f}%", share * 100); }
std::string out_of(Rate rate) { return fmt::format("{}/{}", rate.count, rate.total); }
std::string p_text(double p) { return p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p); }
std::string real(double number) { return fmt::format("{:.6g}", number); }

std::string interval_text(Rate rate) {
  const auto [low, high] = interval_of(rate);
  return fmt::format("{:.0f}–{:.0f}%", low * 100, high * 100);
}

json::Object rate_json(Rate rate) {
  const auto [low, high] = interval_of(rate);
  return json::Object()
      .add("count", rate.count)
      .add("total", rate.total)
      .add("rate", json::Raw{real(rate.share())})
      .add("low", json::Raw{real(low)})
      .add("high", json::Raw{real(high)});
}

std::string meaning_of(const Effect& effect, const Tally& tally) {
  const std::string_view factor = name_of(effect.contrast.factor);
  const std::string rates =
      fmt::format("{} lost in {}, against {} in {}", out_of(effect.rate), effect.contrast.cell.name(),
                  out_of(effect.control), effect.contrast.control.name());
  if (effect.is_significant())
    return fmt::format("{} is implicated: {} (corrected p {}).", factor, rates, p_text(effect.adjusted_p));
  if (!effect.was_tested()) {
    const CellTally& empty = *std::ranges::find(
        tally.cells, effect.rate.total == 0 ? effect.contrast.cell : effect.contrast.control, &CellTally::cell);
    return std::string(trim(fmt::format("{} was not tested: no trial of {} counts. {}", factor, empty.cell.name(),
                                        empty.example ? empty.example->summary : "")));
  }
  const std::optional<double> rate = detectable_rate(effect.control, effect.rate.total, tally.tests());
  return fmt::format("{}: no evidence ({}). {}", factor, rates,
                     rate ? fmt::format("These repeats can miss a rate below {}.", percent(*rate))
                          : "These repeats could have shown no rise.");
}

std::vector<std::string> conclusions_of(const Tally& tally) {
  std::vector<const Effect*> effects;
  effects.reserve(tally.effects.size());
  for (const Effect& effect : tally.effects) effects.push_back(&effect);
  std::ranges::stable_partition(effects, &Effect::is_significant);
  std::vector<std::string> lines;
  if (tally.implicated().empty()) {
    const bool has_losses = std::ranges::any_of(tally.cells, [](const CellTally& cell) { return cell.lost.count > 0; });
    lines.emplace_back(has_losses
                           ? "Calls are lost, but there is no evidence that any of these factors makes a difference."
                           : "No trial that counts lost a call, so there is no evidence against any factor.");
  }
  for (const Effect* effect : effects) lines.push_back(meaning_of(*effect, tally));
  const CellTally& worst =
      *std::ranges::max_element(tally.cells, {}, [](const CellTally& cell) { return cell.lost.share(); });
  if (worst.lost.count > 0 && worst.example->conversation != 0)
    lines.push_back(fmt::format("For example, conversation {}: {} [{}]", worst.example->conversation,
                                worst.example->summary, worst.example->code));
  return lines;
}

Table cells_table(const Tally& tally) {
  Table table{{"cell", "lost", "rate", "95% interval", "by boundary", "not counted", "tokens"}};
  for (const CellTally& cell : tally.cells) {
    std::vector<std::string> boundaries;
    boundaries.reserve(cell.by_boundary.size());
    for (const auto& [boundary, count] : cell.by_boundary)
      boundaries.push_back(fmt::format("{} {} ({})", boundary, count, interval_text({count, cell.lost.total})));
    std::string left_out = cell.refused > 0 ? fmt::format("{} refused ", cell.refused) : "";
    if (cell.rate_limited > 0) left_out += fmt::format("{} rate-limited", cell.rate_limited);
    const bool has_trials = cell.lost.total > 0;
    table.rows.push_back({cell.cell.name(), out_of(cell.lost), has_trials ? percent(cell.lost.share()) : "",
                          has_trials ? interval_text(cell.lost) : "", fmt::format("{}", fmt::join(boundaries, ", ")),
                          left_out, cell.input_tokens > 0 ? std::to_string(cell.input_tokens) : ""});
  }
  return table;
}

/// A row for each cell, and one for each boundary in it.
Table csv_table(const Tally& tally) {
  Table table{{"cell", "boundary", "lost", "trials", "rate", "low", "high", "rate_limited", "refused", "prompt_tokens",
               "control", "adjusted_p", "implicated"}};
  for (const CellTally& cell : tally.cells) {
    const auto add = [&](const std::string& boundary, Rate rate) -> Table::Row& {
      const auto [low, high] = interval_of(rate);
      return table.rows.emplace_back(Table::Row{cell.cell.name(), boundary, std::to_string(rate.count),
                                                std::to_string(rate.total), real(rate.share()), real(low), real(high),
                                                std::to_string(cell.rate_limited), std::to_string(cell.refused),
                                                std::to_string(cell.input_tokens), "", "", ""});
    };
    Table::Row& all = add("all", cell.lost);
    const auto effect = std::ranges::find_if(
        tally.effects, [&](const Effect& each) { return each.contrast.cell == cell.cell && each.was_tested(); });
    if (effect != tally.effects.end()) {
      all.resize(all.size() - 3);
      all.insert(all.end(), {effect->contrast.control.name(), real(effect->adjusted_p),
                             effect->is_significant() ? std::string(name_of(effect->contrast.factor)) : ""});
    }
    for (const auto& [boundary, count] : cell.by_boundary) add(boundary, {count, cell.lost.total});
  }
  return table;
}

std::string tables_and_lines(std::initializer_list<Table> tables, const std::vector<std::string>& lines,
                             std::string_view format, const Terminal& terminal) {
  std::string text;
  for (const Table& table : tables) text += (format == "markdown" ? table.markdown() : table.text(terminal)) + "\n";
  for (const std::string& line : lines)
    text += format == "markdown" ? "- " + markdown_text(line) + "\n" : terminal.wrap("· ", line);
  return text;
}

json::Array list_of(const std::vector<std::string>& texts) {
  json::Array list;
  for (const std::string& text : texts) list.add(text);
  return list;
}

std::string_view name_of(Held::State state) {
  constexpr std::array<std::string_view, 3> kNames = {"same", "differs", "unknown"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace

std::string matrix_text(const Tally& tally, std::string_view format, const Terminal& terminal) {
  return format == "csv" ? csv_table(tally).csv()
                         : tables_and_lines({cells_table(tally)}, conclusions_of(tally), format, terminal);
}

void add_matrix(json::Object& object, const Tally& tally) {
  json::Array implicated;
  for (const experiment::Factor factor : tally.implicated()) implicated.add(experiment::name_of(factor));
  json::Array cells;
  for (const CellTally& cell : tally.cells) {
    json::Object boundaries;
    for (const auto& [boundary, count] : cell.by_boundary)
      boundaries.add(boundary, rate_json({count, cell.lost.total}));
    json::Object entry;
    entry.add("name", cell.cell.name()).add("lost", rate_json(cell.lost)).add("by_boundary", boundaries);
    entry.add("rate_limited", cell.rate_limited).add("refused", cell.refused).add("prompt_tokens", cell.input_tokens);
    if (cell.example)
      entry.add("example", json::Object()
                               .add("conversation", cell.example->conversation)
                               .add("code", cell.example->code)
                               .add("summary", cell.example->summary));
    cells.add(entry);
  }
  json::Array effects;
  for (const Effect& effect : tally.effects) {
    const std::optional<double> rate = detectable_rate(effect.control, effect.rate.total, tally.tests());
    json::Object entry;
    entry.add("factor", experiment::name_of(effect.contrast.factor))
        .add("cell", effect.contrast.cell.name())
        .add("control", effect.contrast.control.name());
    entry.add("tested", effect.was_tested())
        .add("p", json::Raw{real(effect.p)})
        .add("adjusted_p", json::Raw{real(effect.adjusted_p)});
    effects.add(entry.add("significant", effect.is_significant())
                    .add("detectable_rate", json::Raw{rate ? real(*rate) : "null"}));
  }
  object.add("implicated", implicated)
      .add("cells", cells)
      .add("effects", effects)
      .add("conclusions", list_of(conclusions_of(tally)));
}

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
