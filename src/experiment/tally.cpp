#include "experiment/tally.hpp"

#include <array>
#include <string_view>

#include "dsml/written.hpp"
#include "json/write.hpp"
#include "support/number.hpp"

namespace tooltrace::experiment {
namespace {

using diagnosis::Code;

constexpr std::array<std::string_view, 4> kKindNames = {"passed", "lost", "rate_limited", "refused"};

std::string shape_of(const Trial& trial) {
  using Kind = dsml::Departure::Kind;
  if (!trial.exchange.raw || !trial.answer.is_complete()) return "";
  const dsml::Written written =
      dsml::read_completion(*trial.exchange.raw, !trial.answer.message.reasoning.text.empty(), *trial.request.tools);
  if (written.empty()) return "no invoke";
  if (written.damage() || written.calls.empty()) return "broken";
  if (!std::ranges::all_of(written.calls, &dsml::WrittenCall::is_sound)) return "unfit";
  const bool lacks_opener = written.departure({Kind::wrapper_missing}) && !trial.request.forces_call();
  return lacks_opener || written.departure(
                             {Kind::wrapper_misspelt, Kind::wrapper_unclosed, Kind::odd_bars, Kind::inside_reasoning})
             ? "wrapper damaged"
             : "valid";
}

Hash digest_from(json::Value text) { return parse_number<Hash>(text.string()).value_or(0); }

void count_in(CellTally& tally, const Outcome& outcome) {
  using Kind = Outcome::Kind;
  tally.lost.total += outcome.counts() ? 1 : 0;
  tally.rate_limited += outcome.kind == Kind::rate_limited ? 1 : 0;
  tally.refused += outcome.kind == Kind::refused ? 1 : 0;
  tally.input_tokens = std::max(tally.input_tokens, outcome.input_tokens);
  if (outcome.kind == Kind::refused && !tally.example) tally.example = outcome;
  if (outcome.kind != Kind::lost) return;
  if (tally.lost.count++ == 0) tally.example = outcome;
  ++tally.by_boundary[outcome.boundary];
}

}  // namespace

Outcome Outcome::of(const Cell& cell, std::size_t trial, const diagnosis::Verdict& verdict, const Trial& first) {
  const trace::Exchange& exchange = first.exchange;
  Outcome outcome{.cell = cell.name(),
                  .trial = trial,
                  .raw_shape = shape_of(first),
                  .raw = exchange.raw ? hash(*exchange.raw) : 0,
                  .parsed = first.answer.message.fingerprint.content,
                  .prompt = exchange.prompt ? hash(*exchange.prompt) : 0,
                  .has_call = !first.answer.message.calls.empty() && first.is_healthy(),
                  .streamed = first.request.stream,
                  .input_tokens = first.input_tokens.value_or(0),
                  .conversation = first.conversation.value_or(0)};
  const diagnosis::Finding* const cause = verdict.cause();
  if (cause == nullptr) return outcome;
  const bool is_refusal =
      cause->boundaries.front() == diagnosis::Boundary::request && cause->code != Code::tools_not_sent;
  outcome.kind = is_refusal ? Kind::refused : Kind::lost;
  if (cause->code == Code::rate_limited) outcome.kind = Kind::rate_limited;
  outcome.boundary = cause->place();
  outcome.code = describe(cause->code).code;
  outcome.summary = cause->summary;
  return outcome;
}

std::string Outcome::to_json() const {
  json::Object line;
  line.add("cell", cell).add("trial", trial).add("outcome", kKindNames.at(static_cast<std::size_t>(kind)));
  line.add_filled("boundary", boundary)
      .add_filled("code", code)
      .add_filled("summary", summary)
      .add_filled("raw_shape", raw_shape);
  line.add("raw", std::to_string(raw)).add("parsed", std::to_string(parsed)).add("prompt", std::to_string(prompt));
  return line.add("has_call", has_call)
      .add("streamed", streamed)
      .add("prompt_tokens", input_tokens)
      .add("conversation", conversation)
      .take();
}

Outcome Outcome::from_json(json::Value line) {
  const auto* const kind = std::ranges::find(kKindNames, line["outcome"].string());
  return {line["cell"].string(),
          static_cast<std::size_t>(line["trial"].integer().value_or(0)),
          kind == kKindNames.end() ? Kind::refused : static_cast<Kind>(kind - kKindNames.begin()),
          line["boundary"].string(),
          line["code"].string(),
          line["summary"].string(),
          line["raw_shape"].string(),
          digest_from(line["raw"]),
          digest_from(line["parsed"]),
          digest_from(line["prompt"]),
          line["has_call"].is_true(),
          line["streamed"].is_true(),
          line["prompt_tokens"].integer().value_or(0),
          line["conversation"].integer().value_or(0)};
}

std::set<Factor> Tally::implicated() const {
  std::set<Factor> factors;
  for (const Effect& effect : effects) {
    if (effect.is_significant()) factors.insert(effect.contrast.factor);
  }
  return factors;
}

Tally tally(const Design& design, const std::vector<Outcome>& outcomes) {
  Tally result;
  std::set<std::string> streaming;
  for (const Cell& cell : design.cells) {
    CellTally& own = result.cells.emplace_back(CellTally{cell});
    const std::string name = cell.name();
    for (const Outcome& outcome : outcomes) {
      if (outcome.cell != name) continue;
      count_in(own, outcome);
      if (outcome.streamed) streaming.insert(name);
    }
  }
  const auto rate_of = [&](const Cell& cell) { return std::ranges::find(result.cells, cell, &CellTally::cell)->lost; };
  std::vector<double> p_values;
  for (Contrast contrast : design.contrasts) {
    // A real agent streams if it likes, and is then set against the cell that streams too.
    Cell streamed = contrast.control;
    streamed.varied.insert(Factor::stream);
    if (contrast.factor == Factor::agent && streaming.contains(contrast.cell.name()) &&
        std::ranges::count(design.cells, streamed) > 0)
      contrast.control = streamed;
    Effect& effect = result.effects.emplace_back(Effect{contrast, rate_of(contrast.cell), rate_of(contrast.control)});
    if (effect.was_tested()) p_values.push_back(effect.p = fisher_p(effect.rate, effect.control));
  }
  const std::vector<double> corrected = adjusted(p_values);
  auto next = corrected.begin();
  for (Effect& effect : result.effects) {
    if (effect.was_tested()) effect.adjusted_p = *next++;
  }
  return result;
}

}  // namespace tooltrace::experiment
