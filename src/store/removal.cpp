#include "store/removal.hpp"

#include <limits>
#include <unordered_set>

#include "store/reader.hpp"

namespace tooltrace::store {
namespace {

/// Rewriting the file holds the lock, so a store with more than this left keeps its free pages for new rows instead.
constexpr std::int64_t kMostPagesToRewrite = 65'536;

void sweep_pieces(Store& store) {
  Database& database = store.database();
  std::unordered_set<std::int64_t> used;
  for (Query rows = database.query(
           "SELECT request_headers, request, forwarded, prompt, unserialised FROM entries WHERE kind < 2");
       rows.next();) {
    for (int column = 0; column < 5; ++column) store.pieces().mark(rows.bytes(column), used);
  }
  std::vector<std::int64_t> unused;
  for (Query rows = database.query("SELECT id FROM pieces"); rows.next();) {
    if (!used.contains(rows.integer(0))) unused.push_back(rows.integer(0));
  }
  for (const std::int64_t id : unused) database.run("DELETE FROM pieces WHERE id = ?", id);
}

template <typename Delete>
void remove(Store& store, const Delete& delete_entries) {
  Database& database = store.database();
  database.execute("PRAGMA secure_delete = ON");
  Transaction transaction(database, Transaction::Kind::write);
  store.catch_up();
  database.run(
      "UPDATE state SET removals = removals + 1, highest_removed = max(highest_removed, coalesce((SELECT max(id) FROM "
      "entries), 0))");
  if (!delete_entries(database)) return;
  database.run("DELETE FROM turns WHERE id NOT IN (SELECT id FROM entries)");
  sweep_pieces(store);
  transaction.commit();
  try {
    const std::int64_t pages = database.integer("PRAGMA page_count").value_or(0);
    if (pages - database.integer("PRAGMA freelist_count").value_or(0) <= kMostPagesToRewrite)
      database.execute("VACUUM");
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (const Busy&) {
    return;  // The rows are gone. Their pages are used again.
  }
}

}  // namespace

void remove_conversations(Store& store, const std::vector<EntryId>& conversations) {
  remove(store, [&](Database& database) {
    for (const EntryId conversation : conversations) require_conversation(database, conversation);
    for (const EntryId conversation : conversations)
      database.run("DELETE FROM entries WHERE conversation = ?", conversation);
    return true;
  });
}

std::size_t prune(Store& store, const Pruning& pruning) {
  constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();
  const std::int64_t before = pruning.before ? pruning.before->time_since_epoch().count() : kNoLimit;
  std::vector<EntryId> old;
  remove(store, [&](Database& database) {
    Query rows = database.query(
        "SELECT conversation, max(recorded) FROM entries WHERE conversation IS NOT NULL GROUP BY conversation ORDER BY "
        "max(id) DESC");
    for (std::size_t rank = 0; rows.next(); ++rank) {
      if (rank >= pruning.keep.value_or(0) && rows.integer(1) < before) old.push_back(rows.integer(0));
    }
    if (pruning.dry_run) return false;
    for (const EntryId conversation : old) database.run("DELETE FROM entries WHERE conversation = ?", conversation);
    // Lines of no conversation go too, unless one that stays came from the same run and may need them.
    const std::int64_t first_kept = database.integer("SELECT min(conversation) FROM entries").value_or(kNoLimit);
    database.run(
        "DELETE FROM entries WHERE conversation IS NULL AND recorded < ? AND id < ? "
        "AND (kind = 1 OR source NOT IN (SELECT source FROM entries WHERE conversation IS NOT NULL))",
        before, pruning.keep ? first_kept : kNoLimit);
    return true;
  });
  return old.size();
}

}  // namespace tooltrace::store
