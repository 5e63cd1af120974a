#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "diagnosis/verdict.hpp"
#include "store/store.hpp"
#include "trace/line.hpp"

namespace tooltrace::experiment {

/// One call to a model, read and judged by itself.
struct Trial {
  trace::Exchange exchange;
  Request request;
  /// As a client got it.
  Answer answer;
  diagnosis::Verdict verdict;
  std::string answer_id;
  /// Cached ones included.
  std::optional<std::int64_t> input_tokens;
  std::optional<store::EntryId> conversation;

  /// `exchange` is a call to a model.
  static Trial of(trace::Exchange exchange, const trace::Note& environment, bool expect_call = false);

  /// Adds what only a longer trace shows.
  void adopt(const diagnosis::Finding& finding);

  [[nodiscard]] bool has(diagnosis::Code code) const;
  [[nodiscard]] bool is_healthy() const { return verdict.health == diagnosis::Health::healthy; }
  /// Such as "400 Empty input messages".
  [[nodiscard]] std::string status_and_error() const;
};

/// Such as "broken at parser [invoke-not-parsed]".
std::string outcome_of(const diagnosis::Verdict& verdict);

}  // namespace tooltrace::experiment
