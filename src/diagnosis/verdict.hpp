#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "diagnosis/finding.hpp"
#include "diagnosis/turn.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

enum class Health : std::uint8_t { healthy, broken, inconclusive };

enum class Mark : std::uint8_t { not_observed, passed, suspect, failed };

std::string_view name_of(Health health);
std::string_view name_of(Mark mark);
std::string_view sign_of(Mark mark);

/// One for each boundary.
using Marks = std::array<Mark, kBoundaries.size()>;

struct Verdict {
  Health health = Health::healthy;
  /// In the order of the exchanges.
  Findings findings;
  /// The finding that decides the verdict.
  std::optional<std::size_t> decisive;
  /// For each boundary: of the lost call if there is one, else of all calls.
  Marks marks{};
  /// The same for each call to a model, by the number of its exchange.
  std::map<std::int64_t, Marks> turn_marks;
  /// Calls to a model.
  std::size_t exchanges = 0;
  std::size_t conversations = 0;
  std::size_t calls = 0;
  trace::Environment environment;
  /// What would give the raw completion, where it was wanted and is missing.
  std::string raw_advice;

  /// What the verdict rests on, where the files hold only part of an exchange.
  std::string_view caveat;

  [[nodiscard]] const Finding* cause() const { return decisive ? &findings[*decisive] : nullptr; }
  [[nodiscard]] std::optional<Boundary> boundary() const { return decisive ? cause()->boundary() : std::nullopt; }
  [[nodiscard]] bool recovered() const { return decisive && cause()->recovered; }
  [[nodiscard]] int exit_status() const;
  /// Such as "broken at parser".
  [[nodiscard]] std::string headline() const;
};

/// `first_index` is the linker's index of the first of `turns`.
Verdict conclude(const std::deque<Turn>& turns, trace::TurnIndex first_index);

}  // namespace tooltrace::diagnosis
