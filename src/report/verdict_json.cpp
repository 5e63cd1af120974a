#include "json/write.hpp"

#include <fmt/core.h>
#include "diagnosis/known_faults.hpp"
#include "report/verdict.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

using diagnosis::Finding;

/// Adds `boundary` and `candidates`, of which one is always empty.
void add_place(json::Object& object, const Finding* finding) {
  json::Array candidates;
  if (const auto boundary = finding != nullptr ? finding->boundary() : std::nullopt) {
    object.add("boundary", name_of(*boundary));
  } else {
    object.add("boundary", json::kNull);
    for (const diagnosis::Boundary candidate :
         finding != nullptr ? finding->boundaries : std::vector<diagnosis::Boundary>()) {
      candidates.add(name_of(candidate));
    }
  }
  object.add("candidates", candidates);
}

json::Object finding_json(const Finding& finding) {
  std::string evidence;
  json::Array exhibits;
  for (const diagnosis::Evidence& line : finding.evidence) {
    evidence.append(evidence.empty() ? "" : "\n").append(line.label).append(": ").append(line.text);
    exhibits.add(json::Object().add("label", line.label).add("text", line.text));
  }
  json::Object object;
  object.add("code", describe(finding.code).code).add("severity", finding.is_error ? "error" : "warning");
  add_place(object, &finding);
  object.add("exchange", finding.exchange)
      .add("turn", finding.turn)
      .add("summary", finding.summary)
      .add("evidence", evidence)
      .add("exhibits", exhibits);
  std::string next(trim(fmt::format("{} {}", finding.next(), finding.remedy())));
  if (!finding.command.empty()) next += " Run: " + finding.command;
  object.add("next", next).add("recovered", finding.recovered).add("repaired", finding.repaired);
  object.add_filled("mended_by", finding.mended_by).add_filled("command", finding.command);
  json::Array known;
  for (const auto& [fault, fits_version, text] : finding.known) {
    json::Object entry;
    entry.add("title", fault->title).add("url", diagnosis::report_url(fault->report)).add("state", fault->state);
    known.add(
        entry.add_filled("fix", diagnosis::report_url(fault->fix)).add("fits_version", fits_version).add("text", text));
  }
  if (!known.empty()) object.add("known", known);
  return object;
}

}  // namespace

std::string verdict_json(const diagnosis::Verdict& verdict) {
  json::Array findings;
  for (const Finding& finding : verdict.findings) findings.add(finding_json(finding));
  json::Object marks;
  for (const diagnosis::Boundary boundary : diagnosis::kBoundaries) {
    marks.add(name_of(boundary), name_of(verdict.marks.at(static_cast<std::size_t>(boundary))));
  }
  json::Object object;
  object.add("verdict", name_of(verdict.health));
  add_place(object, verdict.cause());
  object.add("recovered", verdict.recovered()).add("findings", findings).add("boundaries", marks);
  object.add("exchanges", verdict.exchanges).add("conversations", verdict.conversations).add("calls", verdict.calls);
  object.add_filled("raw_unavailable", verdict.raw_advice).add_filled("caveat", verdict.caveat);
  return object.add("loop_tested", verdict.calls > 0 || verdict.cause() != nullptr).take();
}

}  // namespace tooltrace::report
