#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::experiment {

enum class Status : std::uint8_t {
  passed,
  failed,
  /// The evidence does not show either.
  unknown,
  /// It does not apply.
  skipped,
};

inline std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames = {"pass", "fail", "unknown", "skip"};
  return kNames.at(static_cast<std::size_t>(status));
}

struct Check {
  Status status = Status::skipped;
  std::string detail;

  static Check pass(std::string detail) { return {Status::passed, std::move(detail)}; }
  static Check fail(std::string detail) { return {Status::failed, std::move(detail)}; }
  static Check unknown(std::string detail) { return {Status::unknown, std::move(detail)}; }
  static Check skip(std::string detail) { return {Status::skipped, std::move(detail)}; }
};

/// A column for each server.
struct Checklist {
  struct Row {
    std::string label;
    std::string title;
    std::vector<Check> checks;
  };

  std::vector<std::string> columns;
  std::vector<Row> rows;

  [[nodiscard]] std::size_t count(Status status) const {
    std::size_t found = 0;
    for (const Row& row : rows)
      found += static_cast<std::size_t>(std::ranges::count(row.checks, status, &Check::status));
    return found;
  }

  /// As that of a diagnosis.
  [[nodiscard]] int exit_status() const {
    if (count(Status::failed) > 0) return 1;
    return count(Status::unknown) > 0 ? 3 : 0;
  }
};

}  // namespace tooltrace::experiment
