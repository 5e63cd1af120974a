#include "gateway/plan_memory.hpp"

namespace tooltrace::gateway {
namespace {

/// A model has other rules on each protocol, and while it does not think.
Hash key_of_model(const Request& request) {
  return hash(request.model, (static_cast<Hash>(request.protocol) * 2) + (request.thinking == false ? 1 : 0));
}

}  // namespace

PlanMemory::Found PlanMemory::find(std::string_view caller, const Request& request) {
  const Hash model = key_of_model(request);
  const std::scoped_lock lock(mutex_);
  Found found;
  if (const repair::Plan* const plan = models_.find(model)) found.plan = *plan;
  if (!has_conversations_) return found;
  const Hash owner = hash(caller, model);
  for (std::size_t end = request.history.size(); end > 0; --end) {
    const Hash key = mix(owner, (end == request.history.size() ? request.whole : request.history[end].before).dialogue);
    const std::optional<repair::Plan>* const kept = conversations_.find(key);
    if (kept == nullptr) continue;
    if (*kept) return {**kept, found.doubt};
    found.doubt = key;
  }
  return found;
}

void PlanMemory::keep_for_conversation(std::string_view caller, const Request& request,
                                       const std::optional<repair::Plan>& plan) {
  const Hash key = mix(hash(caller, key_of_model(request)), request.whole.dialogue);
  const std::scoped_lock lock(mutex_);
  has_conversations_ = true;
  conversations_.put(key, plan);
}

void PlanMemory::keep_for_model(const Request& request, const repair::Plan& plan) {
  const std::scoped_lock lock(mutex_);
  models_.put(key_of_model(request),
              {.edits_reasoning = plan.edits_reasoning, .fills_reasoning = plan.fills_reasoning});
}

void PlanMemory::forget_doubt(Hash key) {
  const std::scoped_lock lock(mutex_);
  conversations_.erase(key);
}

}  // namespace tooltrace::gateway
