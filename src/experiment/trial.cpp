#include "experiment/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "diagnosis/diagnoser.hpp"
#include "protocol/sse.hpp"
#include "support/text.hpp"
#include "trace/reading.hpp"

namespace tooltrace::experiment {
namespace {

using json::Value;

void note_envelope(Value body, Trial& trial) {
  for (const Value holder : {body, body["message"], body["response"]}) {
    if (trial.answer_id.empty()) trial.answer_id = holder["id"].string();
    const Value usage = holder["usage"];
    std::int64_t tokens = 0;
    for (const std::string_view key :
         {"prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"})
      tokens += usage[key].integer().value_or(0);
    if (tokens > trial.input_tokens.value_or(0)) trial.input_tokens = tokens;
  }
}

}  // namespace

Trial Trial::of(trace::Exchange exchange, const trace::Note& environment, bool expect_call) {
  Trial trial{.exchange = std::move(exchange)};
  const trace::Exchange& kept = trial.exchange;
  protocol::RequestReader reader(0, 0);
  trace::Reading reading = trace::read_bodies(kept, reader.cut(kept.protocol(), kept.request), reader).value();
  trial.request = reading.request;
  trial.answer = reading.received();
  diagnosis::Diagnoser diagnoser({.expect_call = expect_call});
  diagnoser.add(environment);
  diagnoser.add(1, kept, std::move(reading));
  trial.verdict = diagnoser.finish();

  json::Document document;
  if (!trial.answer.streamed) note_envelope(document.parse(kept.answer), trial);
  protocol::SseSplitter splitter;
  while (const auto event = splitter.next(trial.answer.streamed ? std::string_view(kept.answer) : "")) {
    const std::string_view data = event->data.value_or("");
    if (trial.answer_id.empty() || contains(data, "_tokens")) note_envelope(document.parse(data), trial);
  }
  return trial;
}

void Trial::adopt(const diagnosis::Finding& finding) {
  if (has(finding.code)) return;
  if (finding.is_error && !verdict.decisive) {
    verdict.decisive = verdict.findings.size();
    verdict.health = finding.boundary() ? diagnosis::Health::broken : diagnosis::Health::inconclusive;
  }
  verdict.findings.push_back(finding);
}

bool Trial::has(diagnosis::Code code) const {
  return std::ranges::count(verdict.findings, code, &diagnosis::Finding::code) > 0;
}

std::string Trial::status_and_error() const {
  constexpr std::size_t kLongestError = 200;
  if (!exchange.status) return "no answer: " + exchange.error;
  return std::string(trim(fmt::format("{} {}", *exchange.status, abridge(answer.error.value_or(""), kLongestError))));
}

std::string outcome_of(const diagnosis::Verdict& verdict) {
  const diagnosis::Finding* const cause = verdict.cause();
  return verdict.headline() + (cause == nullptr ? "" : fmt::format(" [{}]", describe(cause->code).code));
}

}  // namespace tooltrace::experiment
