// What the gateway has learnt of its upstream. Any thread may use it.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gateway/journal.hpp"
#include "net/loop.hpp"
#include "repair/request_repairer.hpp"
#include "servers/fingerprint.hpp"
#include "serving/engine.hpp"
#include "support/cache.hpp"

namespace tooltrace::gateway {

class Acquaintance {
 public:
  /// `given` is the server's name where the user or the host's name says it. Nothing overrides that.
  explicit Acquaintance(std::string given) : identity_{std::move(given)}, is_given_(!identity_.server.empty()) {}

  [[nodiscard]] servers::Identity identity() const;
  /// A router may have another server behind each model, so nothing that one model's answers show holds for another.
  /// `has_refused` says that the model has refused a request for missing reasoning.
  [[nodiscard]] repair::ServerHabits habits(std::string_view model, bool has_refused);
  [[nodiscard]] serving::Engine engine(std::string_view model) const;
  /// Whether its information routes are still to be asked.
  [[nodiscard]] bool wants_introduction() const;

  /// Unset if it could not be asked.
  void introduce(const std::optional<servers::Identity>& told, bool adds_bos, std::vector<servers::ServedModel> models);
  /// What it told no longer fits its answers, so the next request asks again.
  void ask_again();
  /// Gives an `environment` line if there is news to record before this exchange.
  std::optional<trace::Note> learn_from(const Record& record);

 private:
  /// What one model's answers have shown.
  struct Model {
    servers::Identity identity;
    std::optional<ReasoningField> answered_in;
    net::Clock::time_point next_look;
  };

  static constexpr std::size_t kModelBudget = std::size_t{1} << 20U;

  void adopt(const servers::Identity& seen);
  void learn_from_answer(const Record& record);

  mutable std::mutex mutex_;
  servers::Identity identity_;
  bool is_given_;
  bool is_introduced_ = false;
  std::size_t answers_ = 0;
  bool adds_bos_ = false;
  std::vector<servers::ServedModel> models_;
  servers::Identity recorded_;
  /// What its information routes told, until an answer contradicts that.
  servers::Identity told_;
  Cache<Hash, Model> answers_by_model_{kModelBudget};
};

}  // namespace tooltrace::gateway
