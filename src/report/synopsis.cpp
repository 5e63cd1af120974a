#include "report/synopsis.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>
#include <string_view>

#include "diagnosis/diagnoser.hpp"
#include "json/write.hpp"

namespace tooltrace::report {

std::string opening_of(const Request& request) {
  constexpr std::size_t kOpeningBytes = 200;
  std::string opening;
  for (const HistoryEntry& entry : request.history) {
    const std::string_view words =
        std::string_view(entry->text).substr(entry->block_ends.empty() ? 0 : entry->block_ends.back());
    if (entry->role == Role::user && !is_blank(words)) opening = around(trim(words), 0, kOpeningBytes);
  }
  return opening;
}

Synopsis Synopsis::of(store::Reader& reader, const store::ConversationSummary& conversation) {
  Synopsis synopsis;
  std::optional<std::string> model;
  diagnosis::Diagnoser diagnoser({});
  reader.read_conversation(conversation.id, [&](const trace::Line& line) {
    diagnoser.add(line);
    const auto* exchange = std::get_if<trace::Exchange>(&line);
    if (exchange == nullptr || model) return;
    const Request request = protocol::read_request(exchange->protocol().value_or(Protocol::chat), exchange->request);
    model = request.model;
    synopsis.opening = opening_of(request);
  });
  const diagnosis::Verdict verdict = diagnoser.finish();
  synopsis.health = name_of(verdict.health);
  if (const auto boundary = verdict.boundary()) synopsis.boundary = name_of(*boundary);

  std::set<std::string_view> names;
  for (const diagnosis::Finding& finding : verdict.findings) names.insert(describe(finding.code).code);
  for (const diagnosis::Turn& turn : diagnoser.turns()) {
    for (const Call& call : turn.answer.message.calls) names.insert(call.name);
  }
  const std::string cause = verdict.cause() == nullptr ? "" : verdict.cause()->summary;
  synopsis.words = lower(fmt::format("#{} {} {} {} {} {}", conversation.id, model.value_or(""),
                                     verdict.environment.server, synopsis.opening, cause, fmt::join(names, " ")));

  json::Object row;
  row.add("id", conversation.id)
      .add("started", format_time(conversation.first))
      .add("last", format_time(conversation.last));
  row.add("exchanges", conversation.exchanges).add("calls", verdict.calls).add("model", model.value_or(""));
  row.add("verdict", synopsis.health)
      .add("boundary", json::Raw{synopsis.boundary.empty() ? "null" : json::quote(synopsis.boundary)});
  synopsis.json = row.add("opening", synopsis.opening).add_filled("cause", cause).take();
  return synopsis;
}

}  // namespace tooltrace::report
