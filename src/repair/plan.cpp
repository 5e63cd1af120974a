#include "repair/plan.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::repair {
namespace {

using servers::Refusal;

template <typename Member>
Plan changed_plan(Plan plan, Member Plan::* member, Member value) {
  plan.*member = value;
  return plan;
}

std::vector<Plan> smaller_plans(Plan plan) {
  plan.is_for_size = true;
  const Plan least = changed_plan(plan, &Plan::reach, Plan::Reach::no_turn);
  return {changed_plan(plan, &Plan::reach, std::max(plan.reach, Plan::Reach::open_turns)), least,
          changed_plan(least, &Plan::edits_reasoning, false), least.without_repairs()};
}

/// The mends that change least of what the model sees come first.
std::vector<Plan> mending_plans(Plan plan, const ServerError& error) {
  std::vector<Plan> plans;
  const bool is_unpaired = error.refusal == Refusal::result_missing || error.refusal == Refusal::result_without_call;
  if (is_unpaired)
    plans.push_back(changed_plan(plan, &Plan::mends, Mends{plan.mends.forms, plan.mends.content_beside_calls, true}));
  plan.mends.forms = true;
  if (!is_unpaired) plans.push_back(plan);
  if (!is_unpaired && contains(lower(error.message), "content") && !error.names_reasoning()) {
    plan.mends.content_beside_calls = true;
    plans.push_back(plan);
  }
  plan.mends.pairing = true;
  plans.push_back(plan);
  return plans;
}

std::vector<Plan> lesser_plans(const Plan& plan, const ServerError& error) {
  const Plan untidied = changed_plan(plan, &Plan::tidies, false);
  std::vector<Plan> plans = {changed_plan(plan, &Plan::fills_reasoning, false),
                             changed_plan(plan, &Plan::edits_reasoning, false),
                             changed_plan(plan, &Plan::reach, Plan::Reach::no_turn)};
  plans.insert(error.refusal == Refusal::tool_schema ? plans.begin() : plans.end(), untidied);
  return plans;
}

}  // namespace

ServerError::ServerError(int given_status, std::string given_message)
    : status(given_status), message(std::move(given_message)), refusal(servers::classify_refusal(status, message)) {}

bool ServerError::may_be_about_body() const {
  constexpr std::array kOtherCauses = {401, 402, 405, 407, 408, 429};
  // A router may pass its provider's refusal on as a 502.
  if (status > 500) return refusal != Refusal::unknown && refusal != Refusal::server_fault;
  return std::ranges::count(kOtherCauses, status) == 0;
}

bool ServerError::names_reasoning() const {
  const std::string words = lower(message);
  return (contains(words, "reasoning") || contains(words, "thinking")) && !contains(words, "signature") &&
         !contains(words, "not found") && refusal != Refusal::tool_choice && !is_about_size();
}

bool ServerError::is_about_history() const {
  return (refusal >= Refusal::reasoning_missing && refusal <= Refusal::body_malformed) || names_reasoning();
}

bool ServerError::may_be_transient() const {
  return (status >= 500 || status < 400) && !is_about_size() && !is_about_history();
}

std::vector<Plan> plans_after(const Plan& refused, const ServerError& error) {
  if (error.is_about_size()) return smaller_plans(refused);
  std::vector<Plan> plans;
  const auto add = [&plans](const std::vector<Plan>& more) { plans.insert(plans.end(), more.begin(), more.end()); };
  if (error.refusal == Refusal::reasoning_missing) {
    const Plan editing = changed_plan(refused, &Plan::edits_reasoning, true);
    add({editing, changed_plan(editing, &Plan::fills_reasoning, true)});
  }
  const bool is_ours = error.names_reasoning() || error.refusal == Refusal::tool_schema;
  if (is_ours) add(lesser_plans(refused, error));
  add(mending_plans(refused, error));
  if (!is_ours && (error.is_about_history() || error.refusal == Refusal::unknown)) add(lesser_plans(refused, error));
  plans.push_back(refused.without_repairs());
  // One error text may stand both for a repair that is refused and for a mend that is needed.
  add(mending_plans(refused.without_repairs(), error));
  return plans;
}

}  // namespace tooltrace::repair
