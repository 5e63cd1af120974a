#include "store/removal.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <limits>
#include <span>
#include <thread>

#include "store/reader.hpp"
#include "store/turn_index.hpp"

namespace tooltrace::store {
namespace {

constexpr std::size_t kRowsInRound = 512;
/// A gateway that prunes all day holds the lock for one round. A command's longer steps write each index page less
/// often.
constexpr std::chrono::milliseconds kCommandStep{40};
/// Of a conversation. Counting them would cost a round trip.
constexpr std::size_t kUsualEntries = 16;
constexpr EntryId kNoLimit = std::numeric_limits<EntryId>::max();

struct Cancelled : std::exception {};

class Removal {
 public:
  explicit Removal(Store& store, std::function<bool()> is_cancelled = nullptr)
      : store_(store), database_(store.database()), is_cancelled_(std::move(is_cancelled)) {
    database_.erase_what_is_deleted();
  }

  /// With `cutoff`, one that has gone on since it was chosen stays.
  void delete_conversations(std::span<const EntryId> conversations, EntryId cutoff = kNoLimit) {
    in_steps(conversations, [&](EntryId conversation) {
      database_.run(
          "DELETE FROM turns WHERE (turn, context, id) IN (SELECT turn, context, id FROM entries WHERE conversation = "
          "?1) "
          "AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = ?1 AND id + 0 >= ?2)",
          conversation, cutoff);
      database_.run(
          "DELETE FROM turns WHERE (turn, context, id) IN (SELECT turn, CAST(?3 AS BIGINT), id FROM entries WHERE "
          "conversation = ?1) AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = ?1 AND id + 0 >= ?2)",
          conversation, cutoff, kContextOfSecondRow);
      database_.run(
          "DELETE FROM entries WHERE conversation = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE conversation = ?1 "
          "AND id + 0 >= ?2)",
          conversation, cutoff);
      return kUsualEntries;
    });
  }

  void delete_entries(std::span<const EntryId> ids) {
    in_steps(ids, [this](EntryId id) {
      database_.run("DELETE FROM entries WHERE id = ?", id);
      return 1;
    });
  }

  /// Writers go on meanwhile, and may take up a piece that looked unused. So such pieces are first put out of their
  /// reach, and only those that are still unused after that are deleted.
  void sweep_pieces() {
    const std::vector<std::int64_t> doubtful = unused_pieces();
    in_steps(doubtful, [this](std::int64_t id) {
      database_.run("UPDATE pieces SET digest = NULL WHERE id = ? AND digest IS NOT NULL", id);
      return 1;
    });
    in_steps(std::array<std::int64_t, 1>{}, [this](std::int64_t /*once*/) {
      database_.run("UPDATE state SET removals = removals + 1");
      return 1;
    });
    std::vector<std::int64_t> unused;
    if (!doubtful.empty()) std::ranges::set_intersection(doubtful, unused_pieces(), std::back_inserter(unused));
    in_steps(unused, [&](std::int64_t id) {
      // The last row stays, empty, so that no id is given twice. SQLite's substr of an empty value is null.
      database_.run(id == last_piece_
                        ? "UPDATE pieces SET content = substr(content, 1, 0) WHERE id = ? AND length(content) > 0"
                        : "DELETE FROM pieces WHERE id = ?",
                    id);
      return 1;
    });
  }

  void give_room_back() {
    try {
      database_.tidy(true);
    } catch (const Busy&) {
      return;  // The rows are gone. Their pages are used again.
    }
  }

 private:
  void check_cancellation() const {
    if (is_cancelled_ && is_cancelled_()) throw Cancelled();
  }

  bool has_time_left(std::chrono::steady_clock::time_point start) {
    if (is_cancelled_) return false;
    database_.integer("SELECT 1");  // PostgreSQL has only queued the statements until one needs an answer.
    return std::chrono::steady_clock::now() - start < kCommandStep;
  }

  /// `work` gives about the number of rows that it changed.
  void in_steps(std::span<const std::int64_t> items, const std::function<std::size_t(std::int64_t)>& work) {
    for (auto item = items.begin(); item != items.end();) {
      check_cancellation();
      Transaction transaction(database_, Access::write);
      const auto start = std::chrono::steady_clock::now();
      database_.run(
          "UPDATE state SET highest_removed = (SELECT max(id) FROM entries) WHERE highest_removed < (SELECT max(id) "
          "FROM entries)");
      do {
        for (std::size_t rows = 0; item != items.end() && rows < kRowsInRound; ++item) rows += work(*item);
      } while (item != items.end() && has_time_left(start));
      transaction.commit();
      // SQLite's lock has no queue, so a waiting gateway needs a gap to find.
      if (item != items.end()) std::this_thread::sleep_for((std::chrono::steady_clock::now() - start) / 2);
    }
  }

  /// In the order of their ids.
  std::vector<std::int64_t> unused_pieces() {
    const Transaction snapshot(database_, Access::read);
    last_piece_ = database_.integer("SELECT max(id) FROM pieces").value_or(0);
    UsedPieces used(database_.integer("SELECT min(id) FROM pieces").value_or(0), last_piece_);
    for_each_row(database_,
                 "SELECT id, request_headers, request, forwarded, prompt, unserialised FROM entries WHERE id > ? ORDER "
                 "BY id LIMIT 4096",
                 [&](const Rows& row) {
                   check_cancellation();
                   for (int column = 1; column <= 5; ++column) store_.pieces().mark(row.bytes(column), used);
                 });
    std::vector<std::int64_t> unused;
    for_each_row(database_, "SELECT id FROM pieces WHERE id > ? ORDER BY id LIMIT 4096", [&](const Rows& row) {
      if (!used.has(row.integer(0))) unused.push_back(row.integer(0));
    });
    return unused;
  }

  Store& store_;
  Database& database_;
  std::function<bool()> is_cancelled_;
  std::int64_t last_piece_ = 0;
};

/// What lies wholly below this id may go.
EntryId find_cutoff(Store& store, const Pruning& pruning) {
  Database& database = store.database();
  Reader reader(store);
  EntryId cutoff = database.integer("SELECT max(id) FROM entries").value_or(0) + 1;
  if (pruning.before) {
    const std::int64_t time = pruning.before->time_since_epoch().count();
    cutoff = database.integer("SELECT id FROM entries WHERE recorded >= ? ORDER BY id LIMIT 1", time).value_or(cutoff);
  }
  if (pruning.keep > 0) {
    const std::vector<ConversationSummary> kept = reader.conversations(*pruning.keep);
    cutoff = std::min(cutoff, kept.empty() ? 0 : kept.back().last_id);
  }
  if (pruning.most_bytes) {
    const std::int64_t used = database.used_bytes();
    if (used <= *pruning.most_bytes) return 0;
    const double excess = 1 - (0.9 * static_cast<double>(*pruning.most_bytes) / static_cast<double>(used));
    const auto rows = static_cast<double>(database.integer("SELECT count(*) FROM entries").value_or(0));
    const auto skipped = static_cast<std::int64_t>(std::ceil(rows * excess));
    cutoff = std::min(
        cutoff, database.integer("SELECT id FROM entries ORDER BY id LIMIT 1 OFFSET ?", skipped).value_or(cutoff));
  }
  return cutoff;
}

std::vector<EntryId> ids_of(const Query& rows) {
  std::vector<EntryId> ids;
  while (rows->next()) ids.push_back(rows->integer(0));
  return ids;
}

}  // namespace

void remove_conversations(Store& store, const std::vector<EntryId>& conversations) {
  for (const EntryId conversation : conversations) require_conversation(store.database(), conversation);
  Removal removal(store);
  removal.delete_conversations(conversations);
  removal.sweep_pieces();
  removal.give_room_back();
}

std::size_t prune(Store& store, const Pruning& pruning) {
  Database& database = store.database();
  const EntryId cutoff = find_cutoff(store, pruning);
  const std::vector<EntryId> old =
      ids_of(database.query("SELECT conversation FROM entries WHERE conversation < ?1 GROUP BY conversation HAVING "
                            "max(id) < ?1 ORDER BY conversation",
                            cutoff));
  if (pruning.dry_run) return old.size();
  const bool is_beside_gateway = pruning.is_cancelled != nullptr;
  try {
    Removal removal(store, pruning.is_cancelled);
    removal.delete_conversations(old, cutoff);
    // Lines of no conversation go too, unless one that stays came from the same run and may need them.
    const std::vector<EntryId> loose =
        ids_of(is_beside_gateway
                   ? database.query("SELECT id FROM entries WHERE conversation IS NULL AND id < ?1 AND kind <> 3 "
                                    "AND (kind = 1 OR id < coalesce((SELECT min(conversation) FROM entries WHERE "
                                    "conversation IS NOT NULL), ?1))",
                                    cutoff)
                   : database.query("SELECT id FROM entries WHERE conversation IS NULL AND id < ? "
                                    "AND (kind = 1 OR source NOT IN (SELECT DISTINCT source FROM entries WHERE "
                                    "conversation IS NOT NULL))",
                                    cutoff));
    removal.delete_entries(loose);
    if (!is_beside_gateway || !old.empty() || !loose.empty()) removal.sweep_pieces();
    if (!is_beside_gateway) removal.give_room_back();
  } catch (const Cancelled&) {
    return 0;  // The next sweep finds what this one left.
  }
  return old.size();
}

}  // namespace tooltrace::store
