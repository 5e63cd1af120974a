// Finds the exchange that gave a turn, from the turn as a later request has it. The keys are random, so an ordinary
// index would write a page for every exchange. Instead they are filed in batches, and those not yet filed are kept in
// memory.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "conversation/request.hpp"
#include "store/store.hpp"

namespace tooltrace::store {

struct TurnKey {
  /// The caller, and the turn's text and calls.
  Hash turn = 0;
  /// The history before it.
  Hash context = 0;
  Hash call_ids = 0;

  static TurnKey of(std::string_view caller, const Prefix& before, const Message& turn);
};

struct IndexedTurn {
  TurnKey key;
  EntryId id = 0;
  EntryId conversation = 0;
};

class TurnIndex {
 public:
  explicit TurnIndex(Store& store) : store_(store) {}

  /// Learns what any process has recorded since the last call, and tells `on_new` of each turn. Gives false if that is
  /// not all that has changed, so that anything derived from earlier look-ups must be forgotten. Call it inside a
  /// transaction.
  bool refresh(const std::function<void(const TurnKey&)>& on_new = nullptr);

  /// The turns that equal `key` in `turn` and in one more part.
  std::vector<IndexedTurn> after_same_history(const TurnKey& key);
  std::vector<IndexedTurn> with_same_ids(const TurnKey& key);

  /// Files the keys that are waiting, if there are at least `fewest`. Call it inside a write transaction.
  static void file(Store& store, EntryId last_id, EntryId fewest);

 private:
  std::vector<IndexedTurn> find(const char* sql, const TurnKey& key, Hash TurnKey::* part);

  Store& store_;
  std::int64_t removals_ = -1;
  EntryId filed_ = 0;
  EntryId seen_ = 0;
  std::unordered_multimap<Hash, IndexedTurn> unfiled_;
};

}  // namespace tooltrace::store
