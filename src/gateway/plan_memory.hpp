// The plans that the upstream accepted after it had refused another, so that later requests do not fail first. Any
// thread may use it.
#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "conversation/request.hpp"
#include "repair/plan.hpp"
#include "support/cache.hpp"

namespace tooltrace::gateway {

class PlanMemory {
 public:
  struct Found {
    repair::Plan plan;
    /// The key of an earlier request of this conversation, if that was accepted with fewer repairs after an error that
    /// may have been transient.
    std::optional<Hash> doubt;
  };

  /// The conversation's plan, or else the model's.
  Found find(std::string_view caller, const Request& request);

  /// It holds for every request that continues this one's history. Without a plan, it records a doubt.
  void keep_for_conversation(std::string_view caller, const Request& request, const std::optional<repair::Plan>& plan);
  /// Only what the plan says about the form of reasoning is kept.
  void keep_for_model(const Request& request, const repair::Plan& plan);
  void forget_doubt(Hash key);

 private:
  static constexpr std::size_t kBudget = std::size_t{4} << 20U;

  std::mutex mutex_;
  bool has_conversations_ = false;
  Cache<Hash, std::optional<repair::Plan>> conversations_{kBudget};
  Cache<Hash, repair::Plan> models_{kBudget};
};

}  // namespace tooltrace::gateway
