#include "report/bundle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "experiment/run_folder.hpp"
#include "redact/redactor.hpp"
#include "report/inspection.hpp"
#include "report/issue.hpp"
#include "report/page.hpp"
#include "report/shared_run.hpp"
#include "report/verdict.hpp"
#include "support/error.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kMostKnownFaults = 5;
/// A history is in every request, so the page holds the exact bytes of only so many. The trace has them all.
constexpr std::size_t kExactBytesInPage = std::size_t{4} << 20U;

std::vector<const diagnosis::KnownFault*> known_faults_of(const diagnosis::Verdict& verdict) {
  std::vector<const diagnosis::KnownFault*> known;
  for (const diagnosis::Finding& finding : verdict.findings) {
    if (verdict.cause() != nullptr && finding.exchange != verdict.cause()->exchange) continue;
    for (const diagnosis::KnownMatch& match : finding.known) {
      if (match.fits_version && known.size() < kMostKnownFaults && std::ranges::count(known, match.fault) == 0)
        known.push_back(match.fault);
    }
  }
  return known;
}

std::string routes_of(const IssueFacts& facts, const Inspection& inspection, const std::string& run) {
  json::Object routes;
  routes.add("about", json::Object()
                          .add("live", false)
                          .add("start", run.empty() ? "c/1" : "runs/shared")
                          .add_filled("notice", facts.mismatch));
  routes.add("conversations/1", json::Raw{inspection.overview("Redacted trace")});
  if (!run.empty()) routes.add("runs/shared", json::Raw{run});
  const std::int64_t first_wanted = facts.verdict.cause() != nullptr ? facts.verdict.cause()->turn : 1;
  std::int64_t number = 0;
  std::size_t exact_bytes = 0;
  for (const trace::Line& line : facts.lines) {
    const auto* const exchange = std::get_if<trace::Exchange>(&line);
    const std::optional<std::string> turn = exchange != nullptr ? inspection.turn(++number) : std::nullopt;
    if (!turn) continue;
    const std::string route = fmt::format("conversations/1/turns/{}", number);
    routes.add(route, json::Raw{*turn});
    if (number == first_wanted) exact_bytes = 0;
    if (exact_bytes > kExactBytesInPage / 2) continue;
    const std::size_t before = routes.text().size();
    for (const auto& [name, bytes] : exact_parts(*exchange)) routes.add(fmt::format("{}/{}", route, name), bytes);
    routes.add(route + "/curl", curl_command(*exchange, false));
    exact_bytes += routes.text().size() - before;
  }
  return routes.take();
}

}  // namespace

Bundle make_bundle(const BundleSource& source, redact::Kinds kept) {
  diagnosis::Diagnoser original({});
  redact::Redactor redactor(kept);
  Inspection inspection;
  std::vector<trace::Line> lines;
  source.read_lines([&](const trace::Line& line) {
    original.add(line);
    inspection.add(lines.emplace_back(redactor.line(line)));
  });
  const diagnosis::Verdict before = original.finish();
  const diagnosis::Verdict& after = inspection.finish();
  if (after.exchanges == 0)
    throw Error("there is no exchange with /chat/completions, /messages or /responses to report");

  IssueFacts facts{.lines = lines, .verdict = after, .known = known_faults_of(before), .kept = kept};
  if (before.headline() != after.headline()) {
    facts.mismatch = fmt::format("The original is {}, but this redacted copy is {}: the evidence lay in private text.",
                                 before.headline(), after.headline());
  }
  std::string run;
  if (!source.run_summary.empty()) {
    const json::Document summary(source.run_summary);
    run = redact_run_summary(summary.root(), redactor);
    const json::Document redacted(run);
    facts.run = run_markdown(redacted.root());
    facts.probe_result = redacted["result"].string();
  }
  Bundle bundle{.headline = issue_title(facts), .mismatch = facts.mismatch};
  bundle.files.emplace_back("issue.md", issue_markdown(facts));
  bundle.files.emplace_back(experiment::kTraceFile, experiment::trace_text(lines));
  bundle.files.emplace_back("report.html", page_html(routes_of(facts, inspection, run)));
  return bundle;
}

}  // namespace tooltrace::report
