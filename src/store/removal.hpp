// Deleting. It goes in short transactions, so that a gateway which shares the store never waits long.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "store/store.hpp"
#include "support/time.hpp"

namespace tooltrace::store {

/// Removes none if one of them does not exist.
void remove_conversations(Store& store, const std::vector<EntryId>& conversations);

/// With several limits, only what is beyond all of them goes.
struct Pruning {
  /// What was last recorded before this goes.
  std::optional<Time> before;
  /// So does all but this many of the latest conversations.
  std::optional<std::size_t> keep;
  /// Above this size, the oldest go until about nine tenths of it are left.
  std::optional<std::int64_t> most_bytes;
  bool dry_run = false;
  /// Set beside a running gateway, whose `environment` lines then stay. It is asked between the steps.
  std::function<bool()> is_cancelled;
};

/// Gives the number of conversations.
std::size_t prune(Store& store, const Pruning& pruning);

}  // namespace tooltrace::store
