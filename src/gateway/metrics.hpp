#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "diagnosis/finding.hpp"
#include "trace/line.hpp"

namespace tooltrace::gateway {

/// What a gateway counts. Any thread may use it. Every label has a fixed set of values, so no traffic can add a series.
class Metrics {
 public:
  using Counter = std::atomic<std::uint64_t>;

  /// `first_byte` is unset if none came.
  void count_exchange(const trace::Exchange& exchange, std::optional<Protocol> protocol,
                      std::optional<Micros> first_byte);
  void count_finding(const diagnosis::Finding& finding);
  void count_refusal(int status);

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

  Counter open_exchanges = 0;
  Counter recorded = 0;
  Counter unrecorded = 0;
  /// They were answered before they were committed.
  Counter recorded_late = 0;
  Counter pruned = 0;
  std::atomic<bool> is_store_behind = false;

 private:
  static constexpr std::array kFirstByteSeconds = {0.005, 0.025, 0.1,  0.25, 0.5,  1.0,
                                                   2.5,   5.0,   10.0, 30.0, 60.0, 300.0};
  static constexpr std::size_t kRoutes = 4;
  static constexpr std::size_t kOutcomes = 7;

  void add(std::string series, std::uint64_t count = 1);

  std::array<std::array<Counter, kOutcomes>, kRoutes> requests_{};
  std::array<Counter, kFirstByteSeconds.size() + 1> first_bytes_{};
  Counter first_byte_micros_ = 0;
  mutable std::mutex mutex_;
  /// The rarer counters, by their name with its labels.
  std::map<std::string, std::uint64_t> series_;
};

}  // namespace tooltrace::gateway
