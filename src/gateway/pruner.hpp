#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>

#include "gateway/log.hpp"
#include "gateway/metrics.hpp"
#include "store/location.hpp"
#include "store/store.hpp"

namespace tooltrace::gateway {

/// How much of the record a gateway keeps.
struct Retention {
  std::optional<std::chrono::seconds> age;
  std::optional<std::int64_t> bytes;
};

/// Removes what is beyond either limit, on a thread and a connection of its own.
class Pruner {
 public:
  Pruner(store::Location store, Retention retention, Log& log, Metrics& metrics);
  Pruner(const Pruner&) = delete;
  Pruner& operator=(const Pruner&) = delete;
  ~Pruner();

 private:
  void run();
  /// Gives whether it removed anything.
  bool prune();

  store::Location location_;
  Retention retention_;
  Log& log_;
  Metrics& metrics_;
  std::optional<store::Store> store_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tooltrace::gateway
