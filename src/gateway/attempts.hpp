// The forms in which `--fix` sends one request. The first has all repairs that are not known to be refused. After a
// refusal come the mends for a stuck conversation, fewer repairs, and the request as the client sent it. No form is
// given up for another after any output, and their number is bounded.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "gateway/core.hpp"
#include "repair/request_repairer.hpp"

namespace tooltrace::gateway {

class Attempts {
 public:
  /// Puts the first form into `record`, which is a call to a model.
  Attempts(Core& core, repair::RequestRepairer& repairer, Record& record, std::vector<KnownTurnPtr> known);

  [[nodiscard]] bool is_last() const { return is_last_; }
  /// Puts another form into the record, unless none is left that may help.
  bool try_another(const repair::ServerError& error);
  /// Call it when the server has accepted the form that is in the record.
  void remember();

 private:
  [[nodiscard]] repair::ServerHabits habits_for(const repair::Plan& plan) const;
  [[nodiscard]] repair::RepairedRequest make(const repair::Plan& plan) const;
  void use(const repair::Plan& plan, repair::RepairedRequest repaired);
  [[nodiscard]] std::vector<trace::Repair> left_out_by(const repair::Plan& plan,
                                                       const std::vector<trace::Repair>& made) const;
  void note_refusal(const repair::ServerError& error);
  bool use_untried();

  Core& core_;
  repair::RequestRepairer& repairer_;
  Record& record_;
  std::vector<KnownTurnPtr> known_;
  PlanMemory::Found start_;
  repair::Plan plan_;
  /// The hashes of the bodies that were refused.
  std::vector<Hash> refused_;
  std::deque<repair::Plan> untried_;
  std::optional<repair::ServerError> error_;
  /// The latest plan that was refused for something that `--fix` neither caused nor mends.
  std::optional<repair::Plan> furthest_;
  bool was_reasoning_named_ = false;
  bool is_last_ = false;
};

}  // namespace tooltrace::gateway
