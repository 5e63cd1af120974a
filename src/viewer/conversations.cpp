#include "viewer/conversations.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <string_view>
#include <vector>

#include "support/number.hpp"

namespace tooltrace::viewer {
namespace {

constexpr std::size_t kSynopsisBudget = std::size_t{64} << 20U;
constexpr std::size_t kMostInspected = 4;
constexpr std::size_t kPageRows = 50;
constexpr std::chrono::milliseconds kPatience{60};

}  // namespace

Conversations::Conversations() : synopses_(kSynopsisBudget) {}

const report::Synopsis& Conversations::synopsis_of(store::Reader& reader,
                                                   const store::ConversationSummary& conversation) {
  const Hash key = mix(static_cast<Hash>(conversation.id), reader.revision_of(conversation.id));
  if (const report::Synopsis* const known = synopses_.find(key)) return *known;
  report::Synopsis synopsis = report::Synopsis::of(reader, conversation);
  const std::size_t weight = synopsis.opening.size() + synopsis.words.size() + synopsis.json.size();
  return synopses_.put(key, std::move(synopsis), weight);
}

std::string Conversations::list(store::Reader& reader, const Query& query) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  const std::string health = query["verdict"];
  const std::string boundary = query["boundary"];
  const std::string search = lower(query["search"]);
  const std::vector<std::string_view> terms = split(search, ' ');
  const auto is_wanted = [&](const report::Synopsis& synopsis) {
    return (health.empty() || synopsis.health == health) && (boundary.empty() || synopsis.boundary == boundary) &&
           std::ranges::all_of(terms, [&](std::string_view term) { return contains(synopsis.words, term); });
  };

  json::Array rows;
  std::size_t count = 0;
  store::EntryId before =
      parse_number<store::EntryId>(query["before"]).value_or(std::numeric_limits<store::EntryId>::max());
  for (;;) {
    const std::vector<store::ConversationSummary> batch = reader.conversations(kPageRows + 1, before);
    for (const store::ConversationSummary& conversation : batch) {
      const bool has_begun = &conversation != batch.data();
      if (count == kPageRows || (has_begun && std::chrono::steady_clock::now() > deadline))
        return json::Object().add("conversations", rows).add("before", before).take();
      const report::Synopsis& synopsis = synopsis_of(reader, conversation);
      before = conversation.last_id;
      if (!is_wanted(synopsis)) continue;
      rows.add(json::Raw{synopsis.json});
      ++count;
    }
    if (batch.size() <= kPageRows) return json::Object().add("conversations", rows).take();
  }
}

const report::Inspection& Conversations::inspect(store::Reader& reader, store::EntryId id,
                                                 const CommandFor& command_for) {
  const Hash revision = reader.revision_of(id);
  const auto known = std::ranges::find(inspected_, id, &Inspected::id);
  if (known != inspected_.end() && known->revision == revision) return *known->inspection;
  if (known != inspected_.end()) inspected_.erase(known);

  auto inspection = std::make_unique<report::Inspection>();
  reader.read_conversation(id, [&](const trace::Line& line) { inspection->add(line); });
  const bool can_replay = command_for && !reader.was_imported(id);
  for (diagnosis::Finding& finding : inspection->finish().findings) {
    if (can_replay && finding.replay_flags) finding.command = command_for(finding, id);
  }
  if (inspected_.size() == kMostInspected) inspected_.pop_front();
  return *inspected_.emplace_back(Inspected{id, revision, std::move(inspection)}).inspection;
}

}  // namespace tooltrace::viewer
