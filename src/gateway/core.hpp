#pragma once

#include <optional>
#include <vector>

#include "gateway/worker.hpp"

namespace tooltrace::gateway {

/// What a gateway has, whether its requests come from a socket or from this process.
struct Core {
  explicit Core(Options given);

  /// Waits for capture, and then records what is waiting and `last_notes`. Gives the store's name for all that was
  /// recorded.
  std::optional<store::EntryId> finish(std::vector<trace::Note> last_notes);

  Options options;
  Upstream upstream;
  Guard guard;
  Acquaintance acquaintance;
  CaptureState capture;
  Log log;
  Metrics metrics;
  store::Store store;
  Recorder recorder;
  Shared shared;
};

}  // namespace tooltrace::gateway
