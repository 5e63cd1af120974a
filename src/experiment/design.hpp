// Which cells a matrix has, and which two of them differ in each factor alone.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tooltrace::experiment {

enum class Factor : std::uint8_t { stream, tool_choice, context, concurrency, against, agent };

inline constexpr std::array<std::string_view, 6> kFactorNames = {"stream",      "tool_choice", "context",
                                                                 "concurrency", "against",     "agent"};

inline std::string_view name_of(Factor factor) { return kFactorNames.at(static_cast<std::size_t>(factor)); }
/// Throws `Error`.
Factor factor_named(std::string_view name);

struct Cell {
  /// Those that are not as in the baseline.
  std::set<Factor> varied;
  bool thinking_off = false;

  [[nodiscard]] bool has(Factor factor) const { return varied.contains(factor); }
  /// Such as "baseline" or "stream+tool_choice".
  [[nodiscard]] std::string name() const;
  friend bool operator==(const Cell&, const Cell&) = default;
};

struct Contrast {
  Factor factor;
  Cell cell;
  Cell control;
};

struct Design {
  /// The baseline is the first.
  std::vector<Cell> cells;
  std::vector<Contrast> contrasts;
};

/// `required_stops_thinking` says that the server takes a forced call only with thinking off.
Design make_design(const std::vector<Factor>& factors, std::optional<std::pair<Factor, Factor>> cross,
                   bool required_stops_thinking);

}  // namespace tooltrace::experiment
