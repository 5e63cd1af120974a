#include "gateway/attempts.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::gateway {
namespace {

using RepairKind = trace::Repair::Kind;

/// After this many forms only the client's own is still tried.
constexpr std::size_t kMostRepairedForms = 6;
constexpr std::size_t kLongestKeptRefusal = 2000;
constexpr Hash kUnchangedBody = 0;

Hash hash_of_body(const std::optional<std::string>& body) { return body ? hash(*body) : kUnchangedBody; }

std::size_t count_of(const std::vector<trace::Repair>& repairs, RepairKind kind) {
  const auto found = std::ranges::find(repairs, kind, &trace::Repair::kind);
  return found == repairs.end() ? 0 : found->count;
}

}  // namespace

Attempts::Attempts(Core& core, repair::RequestRepairer& repairer, Record& record, std::vector<KnownTurnPtr> known)
    : core_(core),
      repairer_(repairer),
      record_(record),
      known_(std::move(known)),
      start_(core.plans.find(record.exchange.caller, record.reading->request)) {
  use(start_.plan, make(start_.plan));
}

repair::ServerHabits Attempts::habits_for(const repair::Plan& plan) const {
  if (core_.options.native) return {};
  return core_.acquaintance.habits(record_.reading->request.model, plan.fills_reasoning);
}

repair::RepairedRequest Attempts::make(const repair::Plan& plan) const {
  return repairer_.repair(record_.exchange.request, record_.cut, record_.reading->request, known_, habits_for(plan),
                          plan);
}

std::vector<trace::Repair> Attempts::left_out_by(const repair::Plan& plan,
                                                 const std::vector<trace::Repair>& made) const {
  std::vector<trace::Repair> left_out;
  if (!plan.leaves_out_repairs()) return left_out;
  const repair::Plan whole{.fills_reasoning = plan.fills_reasoning};
  for (const trace::Repair& repair : make(whole).repairs) {
    // Where no empty form would be sent, a miss is no change.
    if (repair.kind == RepairKind::reasoning_unknown && (plan.edits_reasoning || !habits_for(whole).demands_reasoning))
      continue;
    const std::size_t kept = count_of(made, repair.kind);
    if (kept < repair.count) left_out.push_back({repair.kind, repair.count - kept});
  }
  return left_out;
}

void Attempts::use(const repair::Plan& plan, repair::RepairedRequest repaired) {
  plan_ = plan;
  trace::Exchange& exchange = record_.exchange;
  exchange.withdrawn = left_out_by(plan, repaired.repairs);
  exchange.withdrawn_for_size = plan.is_for_size && !exchange.withdrawn.empty();
  exchange.forwarded_request = std::move(repaired.body);
  exchange.repairs = std::move(repaired.repairs);
  record_.forwarded_pieces = std::move(repaired.pieces);
}

void Attempts::note_refusal(const repair::ServerError& error) {
  const trace::Exchange& exchange = record_.exchange;
  refused_.push_back(hash_of_body(exchange.forwarded_request));
  was_reasoning_named_ = was_reasoning_named_ || error.names_reasoning();
  const bool may_be_our_size = error.is_about_size() && count_of(exchange.repairs, RepairKind::reasoning_restored) > 0;
  const bool is_same_error = error_ && error_->message == error.message;
  if (!error.is_about_history() && !may_be_our_size &&
      (!is_same_error || error.is_about_size() || !exchange.forwarded_request))
    furthest_ = plan_;
  // The same words again show that the last change did not help, so the next does not build on it.
  if (is_same_error) return;
  error_ = error;
  const std::vector<repair::Plan> plans = repair::plans_after(plan_, error);
  untried_.assign(plans.begin(), plans.end());
}

bool Attempts::use_untried() {
  if (refused_.size() >= kMostRepairedForms) untried_ = {plan_.without_repairs()};
  for (; !untried_.empty(); untried_.pop_front()) {
    if (untried_.front() == plan_) continue;
    repair::RepairedRequest repaired = make(untried_.front());
    if (std::ranges::count(refused_, hash_of_body(repaired.body)) > 0) continue;
    use(untried_.front(), std::move(repaired));
    return true;
  }
  return false;
}

bool Attempts::try_another(const repair::ServerError& error) {
  if (is_last_ || !error.may_be_about_body()) return false;
  note_refusal(error);
  if (!use_untried()) {
    // An agent compacts its history when it is told of the context limit. It must get that error, and not one about a
    // fault that came back when the repairs were left out.
    if (!furthest_ || !error.is_about_history()) return false;
    is_last_ = true;
    use(*furthest_, make(*furthest_));
  }
  if (refused_.size() == 1) record_.exchange.first_refusal = abridge(error.message, kLongestKeptRefusal);
  return true;
}

void Attempts::remember() {
  if (start_.doubt) core_.plans.forget_doubt(*start_.doubt);
  if (!error_ || is_last_) return;
  const trace::Exchange& exchange = record_.exchange;
  const Request& request = record_.reading->request;
  // One failure of the server does not show that the repairs caused it. Two in a row do.
  if (error_->may_be_transient() && !exchange.withdrawn.empty() && !start_.doubt) {
    core_.plans.keep_for_conversation(exchange.caller, request, std::nullopt);
    return;
  }
  const repair::Plan of_model{.edits_reasoning = plan_.edits_reasoning, .fills_reasoning = plan_.fills_reasoning};
  const bool is_of_model =
      was_reasoning_named_ && !plan_.is_for_size &&
      (plan_.edits_reasoning != start_.plan.edits_reasoning || plan_.fills_reasoning != start_.plan.fills_reasoning);
  if (is_of_model) core_.plans.keep_for_model(request, of_model);
  core_.plans.keep_for_conversation(exchange.caller, request, plan_);
}

}  // namespace tooltrace::gateway
