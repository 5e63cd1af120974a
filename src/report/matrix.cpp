#include "report/matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "report/figures.hpp"
#include "report/table.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

using experiment::CellTally;
using experiment::Effect;
using experiment::Rate;
using experiment::Tally;

std::string interval_text(Rate rate) {
  const auto [low, high] = interval_of(rate);
  return fmt::format("{:.0f}–{:.0f}%", low * 100, high * 100);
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

}  // namespace tooltrace::report
