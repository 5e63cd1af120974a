#include "store/turn_index.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::store {
namespace {

/// Reading more new rows than this costs more than looking up again what is needed.
constexpr EntryId kMostRowsFollowed = 20'000;

/// Ids settle nothing once two turns have them.
constexpr std::size_t kEnoughWithSameIds = 2;

std::int64_t column(Hash value) { return static_cast<std::int64_t>(value); }

IndexedTurn turn_in(const Rows& row) {
  const auto hash_at = [&row](int index) { return static_cast<Hash>(row.integer(index)); };
  return {{hash_at(0), hash_at(1), hash_at(2), hash_at(3)}, row.integer(4), row.integer(5)};
}

}  // namespace

TurnKey TurnKey::of(Hash caller, const Prefix& before, const Message& turn) {
  return {mix(caller, turn.fingerprint.content), before.context,
          turn.calls.empty() ? 0 : mix(caller, turn.fingerprint.ids)};
}

bool TurnIndex::refresh(const std::function<void(const TurnKey&)>& on_new) {
  const State& state = store_.state();
  const bool is_continuous =
      std::exchange(removals_, state.removals) == state.removals && state.filed - seen_ < kMostRowsFollowed;
  if (!is_continuous || !on_new) seen_ = is_continuous ? std::max(seen_, state.filed) : state.filed;
  if (std::exchange(filed_, state.filed) != state.filed || !is_continuous) {
    std::erase_if(unfiled_, [&](const auto& entry) { return entry.second.id <= filed_ || !is_continuous; });
  }
  for (const Query row = store_.database().query(
           "SELECT turn, context, call_ids, reasoning, id, conversation FROM entries WHERE id > ? ORDER BY id", seen_);
       row->next();) {
    const IndexedTurn turn = turn_in(*row);
    seen_ = turn.id;
    if (row->is_null(0)) continue;
    if (on_new) on_new(turn.key);
    if (turn.id <= filed_) continue;
    unfiled_.emplace(turn.key.in_history(), turn);
    if (turn.key.call_ids != 0 && unfiled_.count(turn.key.call_ids) < kEnoughWithSameIds)
      unfiled_.emplace(turn.key.call_ids, turn);
  }
  return is_continuous;
}

std::vector<IndexedTurn> TurnIndex::collect(const Query& filed, std::optional<Hash> slot) const {
  std::vector<IndexedTurn> found;
  while (filed->next()) found.push_back(turn_in(*filed));
  if (!slot) return found;
  const auto [first, last] = unfiled_.equal_range(*slot);
  for (auto entry = first; entry != last; ++entry) found.push_back(entry->second);
  return found;
}

std::vector<IndexedTurn> TurnIndex::after_same_history(const TurnKey& key) {
  return collect(
      store_.database().query(
          "SELECT turn, context, call_ids, reasoning, id, conversation FROM turns WHERE turn = ? AND context = ?",
          column(key.turn), column(key.context)),
      key.in_history());
}

std::vector<IndexedTurn> TurnIndex::with_same_ids(const TurnKey& key) {
  return collect(
      store_.database().query(
          "SELECT turn, context, call_ids, reasoning, id, conversation FROM turns WHERE call_ids = ? LIMIT 2",
          column(key.call_ids)),
      key.call_ids);
}

std::vector<IndexedTurn> TurnIndex::later_in_conversation(const TurnKey& key, EntryId conversation, EntryId after) {
  return collect(store_.database().query("SELECT turn, context, call_ids, reasoning, id, conversation FROM entries "
                                         "WHERE conversation = ? AND id > ? AND turn = ?",
                                         conversation, after, column(key.turn)),
                 std::nullopt);
}

void TurnIndex::file_lost(Store& store, std::span<const TurnKey> keys) {
  if (keys.empty()) return;
  for (const TurnKey& key : keys) {
    const EntryId id = -1 - column(mix(key.reasoning, key.call_ids) >> 2U);
    store.database().run("INSERT INTO turns VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT DO NOTHING", column(key.turn),
                         column(key.context), column(key.call_ids), column(key.reasoning), id);
  }
  // As after a removal, every process must forget the turns that it has looked up.
  store.database().run("UPDATE state SET removals = removals + 1");
}

void TurnIndex::file(Store& store, EntryId last_id, EntryId fewest) {
  if (last_id - store.state().filed < fewest) return;
  store.database().run(
      "INSERT INTO turns SELECT turn, context, call_ids, reasoning, id, conversation FROM entries WHERE id > ? AND "
      "turn IS NOT "
      "NULL ORDER BY 1, 2",
      store.state().filed);
  store.database().run("UPDATE state SET filed = ?", last_id);
}

}  // namespace tooltrace::store
