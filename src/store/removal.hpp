// Deleting, which happens only when the user asks. What is deleted is overwritten in the file.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "store/store.hpp"
#include "support/time.hpp"

namespace tooltrace::store {

/// Removes none if one of them does not exist.
void remove_conversations(Store& store, const std::vector<EntryId>& conversations);

struct Pruning {
  /// What was last recorded before this goes.
  std::optional<Time> before;
  /// So does all but this many of the latest conversations. With both, only what meets both conditions goes.
  std::optional<std::size_t> keep;
  bool dry_run = false;
};

/// Gives the number of conversations.
std::size_t prune(Store& store, const Pruning& pruning);

}  // namespace tooltrace::store
