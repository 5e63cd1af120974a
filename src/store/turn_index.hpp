// Finds the exchange that gave a turn, from the turn as a later request has it. The keys are random, so an ordinary
// index would write a page for every exchange. Instead they are filed in batches, and those not yet filed are kept in
// memory.
#pragma once

#include <functional>
#include <optional>
#include <span>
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
  /// The caller and the ids of the turn's calls. Zero if it has none.
  Hash call_ids = 0;
  /// Of a recorded turn only.
  Hash reasoning = 0;
  /// The same as `call_ids` for the ids that the calls had while they streamed. Zero unless those were others.
  Hash streamed_ids = 0;

  static TurnKey of(Hash caller, const Prefix& before, const Message& turn);
  [[nodiscard]] Hash in_history() const { return mix(turn, context); }
};

struct IndexedTurn {
  TurnKey key;
  EntryId id = 0;
  EntryId conversation = 0;

  /// A client got it, but its exchange is not in the store.
  [[nodiscard]] bool is_lost() const { return id < 0; }
};

/// A turn with two sets of ids has a second row in `turns`. It has this for its context, so only its ids find it.
inline constexpr std::int64_t kContextOfSecondRow = 1;

class TurnIndex {
 public:
  explicit TurnIndex(Store& store) : store_(store) {}

  /// Learns what any process has recorded since the last call, and tells `on_new` of each turn. Gives false if that is
  /// not all that has changed, so that anything derived from earlier look-ups must be forgotten. Call it inside a
  /// transaction.
  bool refresh(const std::function<void(const TurnKey&)>& on_new = nullptr);

  /// After a rollback, which frees ids that it has seen.
  void forget() { removals_ = -1; }

  std::vector<IndexedTurn> after_same_history(const TurnKey& key);
  /// If there are several, at least two of them.
  std::vector<IndexedTurn> with_same_ids(const TurnKey& key);
  std::vector<IndexedTurn> later_in_conversation(const TurnKey& key, EntryId conversation, EntryId after);

  /// Files the keys that are waiting, if there are at least `fewest`. Call it inside a write transaction.
  static void file(Store& store, EntryId last_id, EntryId fewest);

  /// Files the keys of turns whose exchanges could not be recorded, so that no twin passes for one of them. Call it
  /// inside a write transaction.
  static void file_lost(Store& store, std::span<const TurnKey> keys);

 private:
  [[nodiscard]] std::vector<IndexedTurn> collect(const Query& filed, std::optional<Hash> slot) const;

  Store& store_;
  std::int64_t removals_ = -1;
  EntryId filed_ = 0;
  EntryId seen_ = 0;
  std::unordered_multimap<Hash, IndexedTurn> unfiled_;
};

}  // namespace tooltrace::store
