#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/verdict.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

using diagnosis::Finding;
using diagnosis::Health;
using diagnosis::Mark;
using diagnosis::Verdict;

constexpr std::size_t kMostOtherFindings = 4;
constexpr std::size_t kMostEvidence = 5;

struct Sign {
  std::string_view symbol;
  Ink ink;
};

Sign inked(Mark mark) {
  constexpr std::array kInks = {Ink::faint, Ink::green, Ink::yellow, Ink::red};
  return {diagnosis::sign_of(mark), kInks.at(static_cast<std::size_t>(mark))};
}

std::string boundary_lines(const Verdict& verdict, const Terminal& terminal) {
  std::string line;
  for (const diagnosis::Boundary boundary : diagnosis::kBoundaries) {
    const Sign sign = inked(verdict.marks.at(static_cast<std::size_t>(boundary)));
    line.append(line.empty() ? "  " : " → ")
        .append(terminal.paint(sign.ink, fmt::format("{} {}", name_of(boundary), sign.symbol)));
  }
  std::string legend;
  for (const Mark mark : {Mark::passed, Mark::failed, Mark::suspect, Mark::not_observed}) {
    if (std::ranges::count(verdict.marks, mark) > 0)
      legend += fmt::format("  {} {}", inked(mark).symbol, name_of(mark));
  }
  return fmt::format("\n{}\n{}\n", line, terminal.paint(Ink::faint, legend));
}

std::string title_of(const Finding& finding) {
  return fmt::format("{} at {}, exchange {} [{}]", finding.severity(), finding.place(), finding.exchange,
                     describe(finding.code).code);
}

std::string in_detail(const Finding& finding, const Terminal& terminal, std::size_t most_evidence,
                      std::span<const diagnosis::KnownMatch> known) {
  std::string text = "\n" + terminal.paint(finding.is_error ? Ink::red : Ink::yellow, title_of(finding)) + "\n";
  text += terminal.wrap("  ", finding.summary);
  const std::span shown = std::span(finding.evidence).first(std::min(finding.evidence.size(), most_evidence));
  std::size_t width = std::string_view(known.empty() ? "next" : "known").size();
  for (const diagnosis::Evidence& evidence : shown) width = std::max(width, evidence.label.size());
  const auto row = [&](std::string_view label, std::string_view value) {
    text += terminal.wrap(fmt::format("  {:<{}}  ", label, width), value);
  };
  for (const diagnosis::Evidence& evidence : shown) row(evidence.label, evidence.text);
  row("next", finding.next());
  // It is never wrapped, so that it can be pasted.
  if (!finding.command.empty())
    text += fmt::format("{}{}\n", terminal.paint(Ink::faint, fmt::format("  {:<{}}  ", "run", width)),
                        visible(finding.command));
  if (!finding.mended_by.empty()) row("fix", finding.remedy());
  for (const diagnosis::KnownMatch& match : known) row("known", match.text);
  return text;
}

/// One line for each kind of finding, errors first.
std::string in_brief(const Verdict& verdict, const Finding* shown, const Terminal& terminal) {
  std::vector<std::pair<const Finding*, std::size_t>> kinds;
  for (const Finding& finding : verdict.findings) {
    if (&finding == shown) continue;
    const auto known = std::ranges::find_if(kinds, [&](const auto& kind) {
      return kind.first->code == finding.code && kind.first->is_error == finding.is_error;
    });
    if (known == kinds.end()) {
      kinds.emplace_back(&finding, 1);
    } else {
      ++known->second;
    }
  }
  if (kinds.empty()) return "";
  std::ranges::stable_partition(kinds, [](const auto& kind) { return kind.first->is_error; });
  std::string text = "\n" +
                     terminal.paint(Ink::faint, fmt::format("{} (--all shows each in full):",
                                                            counted(verdict.findings.size() - 1, "other finding"))) +
                     "\n";
  for (const auto& [finding, count] : std::span(kinds).first(std::min(kinds.size(), kMostOtherFindings))) {
    text +=
        terminal.clip(fmt::format("  {} at {}, exchange {}{}: {}", finding->severity(), finding->place(),
                                  finding->exchange, count > 1 ? fmt::format(" (×{})", count) : "", finding->summary)) +
        "\n";
  }
  return text;
}

/// A fault's report may be about another finding of the same loss.
std::span<const diagnosis::KnownMatch> best_match(const Verdict& verdict, const Finding& shown) {
  std::span<const diagnosis::KnownMatch> best = shown.known;
  for (const Finding& finding : verdict.findings) {
    const bool is_better = !finding.known.empty() && (best.empty() || !best[0].fits_version);
    if (finding.exchange == shown.exchange && finding.is_consequence && is_better) best = finding.known;
  }
  return best.first(std::min<std::size_t>(best.size(), 1));
}

std::string_view outcome(const Verdict& verdict) {
  if (!verdict.caveat.empty() && !verdict.recovered()) return "as far as the files go";
  if (verdict.health != Health::healthy)
    return verdict.recovered() ? "the loop recovered and went on" : "the loop did not recover";
  if (std::ranges::any_of(verdict.findings, &Finding::repaired))
    return "every call survived, with repairs by the gateway";
  return verdict.calls == 0 ? "but the trace holds no call, so the loop was not tested"
                            : "every call survived as far as the trace goes";
}

}  // namespace

std::string verdict_text(const Verdict& verdict, std::string_view subject, const Terminal& terminal, bool in_full) {
  constexpr std::array kInks = {Ink::green, Ink::red, Ink::yellow};
  std::string facts =
      fmt::format("{}: {}, {}", subject, counted(verdict.exchanges, "exchange"), counted(verdict.calls, "call"));
  if (verdict.conversations > 1) facts += ", " + counted(verdict.conversations, "conversation");
  if (const trace::Environment& environment = verdict.environment; !environment.server.empty()) {
    facts += fmt::format(", {}", trim(environment.server + " " + environment.server_version));
  }
  const std::string title = terminal.paint(kInks.at(static_cast<std::size_t>(verdict.health)), verdict.headline());
  std::string text = fmt::format("{}: {}\n{}\n", terminal.paint(Ink::bold, title), outcome(verdict),
                                 terminal.paint(Ink::faint, terminal.clip(facts)));
  text += boundary_lines(verdict, terminal);
  if (!verdict.raw_advice.empty())
    text += terminal.wrap("  ", "The raw completion was not captured. " + verdict.raw_advice);
  if (!verdict.caveat.empty()) text += terminal.wrap("  ", verdict.caveat);
  if (verdict.findings.empty()) return text;
  if (in_full) {
    for (const Finding& finding : verdict.findings)
      text += in_detail(finding, terminal, finding.evidence.size(), finding.known);
    return text;
  }
  const Finding* const first = verdict.cause() != nullptr ? verdict.cause() : verdict.findings.data();
  return text + in_detail(*first, terminal, kMostEvidence, best_match(verdict, *first)) +
         in_brief(verdict, first, terminal);
}

}  // namespace tooltrace::report
