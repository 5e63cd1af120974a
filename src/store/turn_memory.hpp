// Finds the reasoning that came with each turn of a history. A turn is looked for among those of the same caller, by
// its text and calls, and repeats are settled by the history before it. If two turns still fit, it is neither.
// A turn that another model gave is not known.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "store/store.hpp"
#include "store/turn_index.hpp"
#include "support/cache.hpp"

namespace tooltrace::store {

/// For one thread, with a connection of its own. It sees what any process has committed.
class TurnMemory {
 public:
  explicit TurnMemory(const Location& location);

  /// An entry for each of the request's history, null where the turn is not known. With `record_has_gaps`, a turn's
  /// own exchange may be missing while its twin's is there, so only a random call id is taken as proof.
  std::vector<KnownTurnPtr> recall(std::string_view caller, const Request& request, bool record_has_gaps = false);

 private:
  struct Memo {
    Hash call_ids = 0;
    Hash model = 0;
    KnownTurnPtr turn;
    EntryId conversation = 0;
  };

  std::vector<IndexedTurn> choose(const TurnKey& key, const Message& turn, const Memo* anchor, bool record_has_gaps);
  KnownTurnPtr load(EntryId id, const Message& turn, std::string_view model);
  Memo find(const TurnKey& key, const Message& turn, std::string_view model, const Memo* anchor, bool record_has_gaps);

  Store store_;
  TurnIndex index_;
  /// By turn and history.
  Cache<Hash, Memo> memos_;
};

}  // namespace tooltrace::store
