#include "store/turn_index.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::store {
namespace {

/// Reading more new rows than this costs more than looking up again what is needed.
constexpr EntryId kMostRowsFollowed = 20'000;

std::int64_t column(Hash value) { return static_cast<std::int64_t>(value); }

IndexedTurn turn_in(const Query& row) {
  const auto hash_at = [&row](int index) { return static_cast<Hash>(row.integer(index)); };
  return {{hash_at(0), hash_at(1), hash_at(2)}, row.integer(3), row.integer(4)};
}

Hash slot(const TurnKey& key, Hash TurnKey::* part) {
  return mix(key.turn, key.*part) + (part == &TurnKey::context ? 0 : 1);
}

}  // namespace

TurnKey TurnKey::of(std::string_view caller, const Prefix& before, const Message& turn) {
  return {hash(caller, turn.fingerprint.content), before.context, turn.fingerprint.ids};
}

bool TurnIndex::refresh(const std::function<void(const TurnKey&)>& on_new) {
  const State& state = store_.state();
  const bool is_continuous =
      std::exchange(removals_, state.removals) == state.removals && state.filed - seen_ < kMostRowsFollowed;
  if (!is_continuous || !on_new) seen_ = is_continuous ? std::max(seen_, state.filed) : state.filed;
  if (std::exchange(filed_, state.filed) != state.filed || !is_continuous) {
    std::erase_if(unfiled_, [&](const auto& entry) { return entry.second.id <= filed_ || !is_continuous; });
  }
  for (Query row = store_.database().query(
           "SELECT turn, context, call_ids, id, conversation FROM entries WHERE id > ? ORDER BY id", seen_);
       row.next();) {
    const IndexedTurn turn = turn_in(row);
    seen_ = turn.id;
    if (row.is_null(0)) continue;
    if (on_new) on_new(turn.key);
    if (turn.id <= filed_) continue;
    for (const auto part : {&TurnKey::context, &TurnKey::call_ids}) unfiled_.emplace(slot(turn.key, part), turn);
  }
  return is_continuous;
}

std::vector<IndexedTurn> TurnIndex::find(const char* sql, const TurnKey& key, Hash TurnKey::* part) {
  std::vector<IndexedTurn> found;
  for (Query row = store_.database().query(sql, column(key.turn), column(key.*part)); row.next();)
    found.push_back(turn_in(row));
  const auto [first, last] = unfiled_.equal_range(slot(key, part));
  for (auto entry = first; entry != last; ++entry) found.push_back(entry->second);
  return found;
}

std::vector<IndexedTurn> TurnIndex::after_same_history(const TurnKey& key) {
  return find("SELECT turn, context, call_ids, id, conversation FROM turns WHERE turn = ? AND context = ?", key,
              &TurnKey::context);
}

std::vector<IndexedTurn> TurnIndex::with_same_ids(const TurnKey& key) {
  return find("SELECT turn, context, call_ids, id, conversation FROM turns WHERE turn = ? AND call_ids = ?", key,
              &TurnKey::call_ids);
}

void TurnIndex::file(Store& store, EntryId last_id, EntryId fewest) {
  if (last_id - store.state().filed < fewest) return;
  store.database().run(
      "INSERT INTO turns SELECT turn, context, call_ids, id, conversation FROM entries WHERE id > ? AND turn IS NOT "
      "NULL ORDER BY 1, 2, 3",
      store.state().filed);
  store.database().run("UPDATE state SET filed = ?", last_id);
}

}  // namespace tooltrace::store
