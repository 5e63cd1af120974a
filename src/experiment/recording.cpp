#include "experiment/recording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnosis/diagnoser.hpp"
#include "gateway/journal.hpp"
#include "protocol/wire.hpp"
#include "store/turn_memory.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace tooltrace::experiment {

Recording::Recording(std::vector<trace::Line> lines, bool is_own) : lines_(std::move(lines)), is_own_(is_own) {
  diagnosis::Diagnoser diagnoser({});
  for (std::size_t index = 0; index < lines_.size(); ++index) {
    diagnoser.add(lines_[index]);
    if (std::holds_alternative<trace::Exchange>(lines_[index])) exchanges_.push_back(index);
  }
  verdict_ = diagnoser.finish();
  for (const diagnosis::Turn& turn : diagnoser.turns()) environments_[turn.exchange] = turn.environment;
  if (verdict_.exchanges == 0) throw Error("it holds no request to /chat/completions, /messages or /responses");
}

const trace::Exchange& Recording::exchange(std::int64_t number) const {
  return std::get<trace::Exchange>(lines_[exchanges_.at(static_cast<std::size_t>(number - 1))]);
}

std::int64_t Recording::choose(std::int64_t asked) const {
  if (asked == -1 && !verdict_.findings.empty())
    asked = (verdict_.cause() != nullptr ? *verdict_.cause() : verdict_.findings[0]).exchange;
  if (asked == -1) {
    for (asked = std::ssize(exchanges_); !exchange(asked).protocol();) --asked;
  }
  if (asked < 1 || asked > std::ssize(exchanges_))
    throw Error(fmt::format("--exchange must be from 1 to {}", exchanges_.size()));
  if (!exchange(asked).protocol()) throw Error(fmt::format("exchange {} is not a call to a model", asked));
  if (is_blank(exchange(asked).request) || exchange(asked).lacks.tools)
    throw Error(fmt::format("the request of exchange {} was not recorded, so it cannot be sent again", asked));
  return asked;
}

const diagnosis::Finding* Recording::finding_at(std::int64_t number) const {
  if (verdict_.cause() != nullptr && verdict_.cause()->exchange == number) return verdict_.cause();
  const diagnosis::Finding* found = nullptr;
  for (const diagnosis::Finding& finding : verdict_.findings) {
    if (finding.exchange == number && (found == nullptr || (finding.is_error && !found->is_error))) found = &finding;
  }
  return found;
}

diagnosis::Findings Recording::findings_in_place_of(std::int64_t number, const trace::Exchange& other) const {
  diagnosis::Diagnoser diagnoser({});
  for (const trace::Line& line : std::span(lines_).first(exchanges_.at(static_cast<std::size_t>(number - 1))))
    diagnoser.add(line);
  trace::Exchange copy = other;
  copy.caller = exchange(number).caller;
  copy.request_headers = exchange(number).request_headers;
  diagnoser.add(trace::Line(std::move(copy)));
  diagnosis::Findings findings = diagnoser.finish().findings;
  std::erase_if(findings, [number](const diagnosis::Finding& finding) {
    return finding.exchange != number || finding.boundaries.back() != diagnosis::Boundary::history;
  });
  return findings;
}

std::string Recording::mended(std::int64_t number, const repair::ServerHabits& habits, bool restores) const {
  const trace::Exchange& chosen = exchange(number);
  protocol::RequestReader reader(0, 0);
  const protocol::Cut cut = reader.cut(chosen.protocol(), chosen.request);
  const Request request = reader.read(chosen.protocol().value(), chosen.request, cut);
  std::vector<KnownTurnPtr> known(request.history.size());
  if (restores) {
    // Which turn is which is the store's to say, so the turns before this one go into a store of their own.
    const TemporaryFolder folder;
    store::Store store(folder.path() / "turns.db", store::Store::IfMissing::create);
    gateway::Journal journal(store, nullptr);
    journal.writer().begin();
    for (std::int64_t earlier = 1; earlier < number; ++earlier) journal.import(exchange(earlier));
    journal.writer().commit();
    known = store::TurnMemory(folder.path() / "turns.db").recall(chosen.caller, request);
  }
  return repair::RequestRepairer(0).repair(chosen.request, cut, request, known, habits).body.value_or(chosen.request);
}

std::string base_url_of(const trace::Exchange& exchange) {
  std::string url = exchange.url.substr(0, exchange.url.find('?'));
  url.resize(std::min(url.size(), url.rfind(protocol::wire_of(exchange.protocol().value_or(Protocol::chat)).route)));
  return url;
}

}  // namespace tooltrace::experiment
