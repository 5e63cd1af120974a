// What can be made to go wrong, and when.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "conversation/request.hpp"

namespace tooltrace::simulator {

enum class Fault : std::uint8_t {
#define FAULT(name, flag, boundary, description) name,
#include "simulator/faults.def"
#undef FAULT
};

struct FaultEntry {
  std::string_view name;
  /// Where a diagnosis with the raw completion and the prompt puts it. Empty if it loses no call by itself.
  std::string_view boundary;
  std::string_view description;
};

std::span<const FaultEntry> fault_table();

class Faults {
 public:
  /// Throws `Error`.
  void add(std::string_view name);
  [[nodiscard]] bool has(Fault fault) const { return (bits_ >> static_cast<unsigned>(fault) & 1U) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }

 private:
  std::uint64_t bits_ = 0;
};

/// All that is set must hold.
struct Condition {
  std::optional<bool> stream;
  std::optional<bool> forced;
  std::optional<bool> thinking;
  std::size_t least_context = 0;
  std::size_t least_concurrency = 0;
  std::size_t least_tools = 0;

  /// Such as `stream` or `context=8000`. Throws `Error`.
  void add(std::string_view word);
};

struct FaultPlan {
  Faults faults;
  Condition condition;
  double rate = 1;
  std::uint64_t seed = 0;
};

/// Decides which requests are hit. Any thread may use it.
class Trigger {
 public:
  explicit Trigger(const FaultPlan& plan) : plan_(plan) {}

  /// `concurrency` counts the requests under way, this one included.
  Faults draw(const Request& request, std::size_t context_tokens, std::size_t concurrency);

 private:
  FaultPlan plan_;
  std::atomic<std::uint64_t> draws_ = 0;
};

}  // namespace tooltrace::simulator
