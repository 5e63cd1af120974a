// The request of each cell of a matrix, and the few requests that it takes to find out what those must be.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "experiment/design.hpp"
#include "experiment/loop.hpp"

namespace tooltrace::experiment {

struct Arm {
  Lab* lab = nullptr;
  Manner manner;
};

class MatrixRequests {
 public:
  /// `other` is the server of `--against`, and may have no lab. `recorded` is an agent's request, and may be empty.
  MatrixRequests(Arm own, Arm other, std::optional<trace::Exchange> recorded, std::uint64_t seed);

  /// The most requests that the two methods after it send.
  static constexpr std::size_t kMostPreparations = 5;

  /// Whether the server takes a forced call only with thinking off.
  bool required_stops_thinking();
  /// Sizes the long history by the usage that the server reports.
  void size_context(std::int64_t tokens);
  void set_context_bytes(std::size_t bytes);
  [[nodiscard]] std::size_t context_bytes() const { return context_bytes_; }
  [[nodiscard]] std::size_t preparations() const { return preparations_; }

  [[nodiscard]] const Arm& arm_of(const Cell& cell) const { return cell.has(Factor::against) ? other_ : own_; }
  [[nodiscard]] Protocol protocol_of(const Cell& cell) const;
  /// A trial has the same seed in every cell.
  [[nodiscard]] std::string body(const Cell& cell, std::size_t trial) const;

 private:
  Arm own_;
  Arm other_;
  std::optional<trace::Exchange> recorded_;
  std::uint64_t seed_;
  std::size_t context_bytes_ = 0;
  std::vector<Message> long_history_;
  std::size_t preparations_ = 0;
};

/// About how many tokens a request's body comes to.
inline std::size_t tokens_in(std::size_t bytes) { return bytes * 2 / 7; }

}  // namespace tooltrace::experiment
