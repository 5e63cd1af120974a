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

namespace tooltrace::gateway {

class Acquaintance {
 public:
  /// `given` is the server's name where the user or the host's name says it. Nothing overrides that.
  explicit Acquaintance(std::string given) : identity_{std::move(given)}, is_given_(!identity_.server.empty()) {}

  [[nodiscard]] servers::Identity identity() const;
  [[nodiscard]] repair::ServerHabits habits() const;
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
  void adopt(const servers::Identity& seen);

  mutable std::mutex mutex_;
  servers::Identity identity_;
  bool is_given_;
  bool is_introduced_ = false;
  std::size_t answers_ = 0;
  bool adds_bos_ = false;
  std::vector<servers::ServedModel> models_;
  servers::Identity recorded_;
  net::Clock::time_point next_look_;
  std::optional<ReasoningField> answered_in_;
  /// It has refused a request for lack of reasoning, whatever it seems to be.
  bool has_demanded_reasoning_ = false;
};

}  // namespace tooltrace::gateway
