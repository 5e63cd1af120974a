#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "gateway/acquaintance.hpp"
#include "gateway/guard.hpp"
#include "gateway/options.hpp"
#include "gateway/plan_memory.hpp"
#include "gateway/recorder.hpp"
#include "gateway/upstream.hpp"

namespace tooltrace::gateway {

/// What raw capture has learnt, and has under way.
struct CaptureState {
  std::atomic<unsigned> refused_methods = 0;
  std::atomic<int> follow_ups = 0;
  std::atomic<int> slot_reads = 0;

  void refuse(capture::Method method) { refused_methods |= 1U << static_cast<unsigned>(method); }
  [[nodiscard]] bool is_refused(capture::Method method) const {
    return (refused_methods >> static_cast<unsigned>(method) & 1U) != 0;
  }
};

/// What all of a gateway's threads share, whether its requests come from a socket or from this process.
struct Core {
  explicit Core(Options given);

  /// Waits for capture, and then records what is waiting and `last_notes`. Gives the store's name for all that was
  /// recorded.
  std::optional<store::EntryId> finish(std::vector<trace::Note> last_notes);

  Options options;
  Upstream upstream;
  Guard guard;
  Acquaintance acquaintance;
  PlanMemory plans;
  CaptureState capture;
  Log log;
  Metrics metrics;
  /// It belongs to the recorder's thread.
  store::Store store;
  std::string secret = store.secret();
  Hash seed = store.seed();
  Recorder recorder;
};

}  // namespace tooltrace::gateway
