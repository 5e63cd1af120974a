#pragma once

#include <optional>
#include <string>

#include "store/store.hpp"
#include "support/cache.hpp"

namespace tooltrace::store {

/// Finds the conversation of a call that another process recorded, for an event that reached the wrong replica.
class CallIndex {
 public:
  explicit CallIndex(Store& store);

  /// Among the latest turns. Call it inside a transaction.
  std::optional<EntryId> find(const std::string& call_id, EntryId own_source);
  /// After a rollback, which frees ids that it has seen.
  void forget_position() { seen_ = 0; }

 private:
  Store& store_;
  EntryId seen_ = 0;
  Cache<std::string, EntryId> conversations_;
};

}  // namespace tooltrace::store
