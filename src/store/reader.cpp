#include "store/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "store/packing.hpp"
#include "trace/format.hpp"
#include "trace/reading.hpp"

namespace tooltrace::store {
namespace {

constexpr std::chrono::minutes kSideRequestWindow{1};

Time time_from(std::int64_t column) { return Time(Micros(column)); }

}  // namespace

Reader::Reader(Store& store) : store_(store), database_(store.database()), snapshot_(database_, Access::read) {
  store_.catch_up();
}

trace::Line Reader::load(EntryId id) {
  const Query row = database_.query(
      "SELECT summary, started, streamed, request_headers, request, prompt, unserialised, arrivals, answer, raw, "
      "forwarded, delivered "
      "FROM entries WHERE id = ?",
      id);
  row->next();
  const std::string summary = unpack(row->bytes(0));
  const json::Document document(summary);
  trace::Line line = trace::read_line(document.root());
  auto* exchange = std::get_if<trace::Exchange>(&line);
  if (exchange == nullptr) return line;
  Pieces& pieces = store_.pieces();
  const auto text = [&](int column) {
    return row->is_null(column) ? std::nullopt : std::optional(pieces.get(row->bytes(column)));
  };
  if (!row->is_null(1)) exchange->started = time_from(row->integer(1));
  exchange->streamed = row->integer(2) != 0;
  const std::string headers = pieces.get(row->bytes(3));
  const json::Document header_document(headers);
  exchange->request_headers = trace::read_headers(header_document.root());
  exchange->request = pieces.get(row->bytes(4));
  exchange->prompt = text(5);
  exchange->messages_before_serialization = text(6);
  exchange->arrivals = unpack_arrivals(row->bytes(7));
  exchange->answer = unpack(row->bytes(8));
  if (!row->is_null(9)) exchange->raw = unpack(row->bytes(9));
  exchange->forwarded_request = text(10);
  if (!row->is_null(11)) exchange->delivered = unpack(row->bytes(11));
  return line;
}

void Reader::read_all(const OnLine& on_line) {
  for_each_row(database_, "SELECT id FROM entries WHERE id > ? ORDER BY id LIMIT 4096",
               [&](const Rows& row) { on_line(load(row.integer(0))); });
}

void Reader::read_source(EntryId source, const OnLine& on_line) {
  for (const Query ids = database_.query("SELECT id FROM entries WHERE id >= ?1 AND source = ?1 ORDER BY id", source);
       ids->next();)
    on_line(load(ids->integer(0)));
}

std::vector<EntryId> Reader::context_of(EntryId conversation) {
  std::vector<EntryId> ids;
  const auto add = [&ids](const Query& rows) {
    while (rows->next()) ids.push_back(rows->integer(0));
  };
  const Query sources = database_.query(
      "SELECT source, min(id), max(id) FROM entries WHERE conversation = ? AND kind = 0 GROUP BY source", conversation);
  while (sources->next()) {
    // The first environments say what the user stated, and the last what ran. Logs count from the last end, and what
    // follows counts up to the next.
    add(database_.query(R"(
WITH notes AS NOT MATERIALIZED (SELECT id, kind FROM entries WHERE streamed IS NULL AND source = ?1),
ends AS (SELECT coalesce((SELECT id FROM notes WHERE kind = 5 AND id < ?2 ORDER BY id DESC LIMIT 1), 0) AS last_end,
                coalesce((SELECT id FROM notes WHERE kind = 5 AND id > ?3 ORDER BY id LIMIT 1), 9223372036854775807) AS next_end)
SELECT id FROM (SELECT id FROM notes WHERE kind = 3 AND id < ?2 ORDER BY id LIMIT 8) AS earliest
UNION ALL SELECT id FROM (SELECT id FROM notes WHERE kind = 3 AND id < ?2 ORDER BY id DESC LIMIT 8) AS latest
UNION ALL SELECT id FROM notes WHERE kind = 3 AND id > ?2 AND id < (SELECT next_end FROM ends)
UNION ALL SELECT id FROM notes WHERE kind = 4 AND id > (SELECT last_end FROM ends) AND id < (SELECT next_end FROM ends)
UNION ALL SELECT id FROM notes WHERE kind = 5 AND id > ?2 AND id <= (SELECT next_end FROM ends)
UNION ALL SELECT id FROM notes WHERE kind = 6 AND id > ?2 AND id < (SELECT next_end FROM ends))",
                        sources->integer(0), sources->integer(1), sources->integer(2)));
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

std::optional<trace::Exchange> Reader::read_exchange(EntryId conversation, std::int64_t number) {
  const std::optional<EntryId> id =
      number < 1
          ? std::nullopt
          : database_.integer("SELECT id FROM entries WHERE conversation = ? AND kind = 0 ORDER BY id LIMIT 1 OFFSET ?",
                              conversation, number - 1);
  return id ? std::optional(std::get<trace::Exchange>(load(*id))) : std::nullopt;
}

Hash Reader::revision_of(EntryId conversation) {
  Hash revision = 0;
  for (const EntryId id : context_of(conversation)) revision = mix(revision, static_cast<Hash>(id));
  const Query row = database_.query(
      "SELECT count(*), max(id), sum(length(summary)), sum(length(answer)), sum(length(raw)), "
      "sum(length(unserialised)) FROM entries WHERE conversation = ?",
      conversation);
  row->next();
  for (int column = 0; column < 6; ++column) revision = mix(revision, static_cast<Hash>(row->integer(column)));
  return revision;
}

void Reader::read_conversation(EntryId conversation, const OnLine& on_line) {
  require_conversation(database_, conversation);
  std::vector<EntryId> ids = context_of(conversation);
  for (const Query own = database_.query("SELECT id FROM entries WHERE conversation = ?", conversation); own->next();)
    ids.push_back(own->integer(0));
  std::ranges::sort(ids);
  for (const EntryId id : ids) on_line(load(id));
}

bool Reader::was_imported(EntryId conversation) {
  return database_
      .integer("SELECT 1 FROM entries JOIN sources USING (source) WHERE conversation = ? AND origin = 1 LIMIT 1",
               conversation)
      .has_value();
}

std::vector<std::pair<EntryId, std::int64_t>> Reader::places_in(EntryId source) {
  std::vector<std::pair<EntryId, std::int64_t>> places;
  for (const Query row = database_.query(
           "SELECT coalesce(conversation, 0), id FROM entries WHERE id >= ?1 AND source = ?1 AND kind < 2 ORDER BY id",
           source);
       row->next();)
    places.emplace_back(row->integer(0), row->integer(1));
  // Other sources may have added to a conversation, before this one or between its exchanges.
  struct Counted {
    EntryId up_to = 0;
    std::int64_t exchanges = 0;
  };
  std::unordered_map<EntryId, Counted> counts;
  for (auto& [conversation, place] : places) {
    Counted& count = counts[conversation];
    count.exchanges +=
        database_
            .integer("SELECT count(*) FROM entries WHERE conversation = ? AND kind = 0 AND id > ? AND id <= ?",
                     conversation, count.up_to, place)
            .value_or(0);
    count.up_to = std::exchange(place, count.exchanges);
  }
  return places;
}

std::vector<ConversationSummary> Reader::conversations(std::size_t most, EntryId before) {
  std::vector<ConversationSummary> found;
  std::unordered_set<EntryId> seen;
  for (EntryId scanned = 0; found.size() < most && scanned != before;) {
    scanned = before;
    const Query latest = database_.query(
        "SELECT id, conversation FROM entries WHERE kind = 0 AND id < ? ORDER BY id DESC LIMIT 512", before);
    while (found.size() < most && latest->next()) {
      before = latest->integer(0);
      if (!seen.insert(latest->integer(1)).second) continue;
      const Query totals = database_.query(
          "SELECT count(*), min(coalesce(started, recorded)), max(coalesce(started, recorded)), max(id) FROM entries "
          "WHERE conversation = ? AND kind = 0",
          latest->integer(1));
      totals->next();
      if (totals->integer(3) != before) continue;  // It has gone on since, and stands on an earlier page.
      found.push_back({latest->integer(1), static_cast<std::size_t>(totals->integer(0)), time_from(totals->integer(1)),
                       time_from(totals->integer(2)), before});
    }
  }
  return found;
}

std::optional<EntryId> Reader::latest_conversation() {
  const Query rows = database_.query(
      "SELECT conversation, has_tools, recorded, source FROM entries WHERE kind = 0 AND source NOT IN (SELECT source "
      "FROM sources WHERE origin = 2) ORDER BY id DESC LIMIT 2");
  if (!rows->next())
    return database_.integer("SELECT conversation FROM entries WHERE kind = 0 ORDER BY id DESC LIMIT 1");
  const EntryId latest = rows->integer(0);
  const Time oldest = time_from(rows->integer(2)) - kSideRequestWindow;
  const EntryId source = rows->integer(3);
  // A side request is a single exchange, so only one other is looked behind.
  if (rows->integer(1) != 0 || !rows->next()) return latest;
  return rows->integer(1) != 0 && rows->integer(3) == source && time_from(rows->integer(2)) >= oldest ? rows->integer(0)
                                                                                                      : latest;
}

std::size_t Reader::count_other_exchanges() {
  return static_cast<std::size_t>(
      database_.integer("SELECT count(*) FROM entries WHERE conversation IS NULL AND kind = 1").value_or(0));
}

void require_conversation(Database& database, EntryId conversation) {
  if (!database.integer("SELECT 1 FROM entries WHERE conversation = ? LIMIT 1", conversation)) {
    throw Error(fmt::format("the store {} has no conversation {}. tooltrace traces list shows the ids", database.name(),
                            conversation));
  }
}

Answer answer_in(const Rows& row) {
  const std::string summary = unpack(row.bytes(0));
  const json::Document document(summary);
  auto exchange = std::get<trace::Exchange>(trace::read_line(document.root()));
  exchange.streamed = row.integer(1) != 0;
  return trace::read_answer(exchange.protocol().value_or(Protocol::chat), exchange, unpack(row.bytes(2)));
}

}  // namespace tooltrace::store
