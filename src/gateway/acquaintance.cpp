#include "gateway/acquaintance.hpp"

#include <algorithm>
#include <utility>

#include "servers/refusal.hpp"

namespace tooltrace::gateway {
namespace {

/// Another server can take over the same address, so answers are looked at again, but not each of a flood of them.
constexpr std::chrono::milliseconds kLookInterval{20};

}  // namespace

servers::Identity Acquaintance::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

repair::ServerHabits Acquaintance::habits() const {
  const std::scoped_lock lock(mutex_);
  const servers::Profile* const profile = servers::find_profile(identity_.server);
  repair::ServerHabits habits{servers::field_read_by(identity_),
                              has_demanded_reasoning_ || (profile != nullptr && profile->demands_reasoning),
                              has_demanded_reasoning_};
  if (!habits.field) habits.field = has_demanded_reasoning_ ? ReasoningField::reasoning_content : answered_in_;
  if (profile != nullptr) habits.item_field = profile->reads_of_item;
  habits.alias = servers::alias_read_by(identity_);
  return habits;
}

bool Acquaintance::wants_introduction() const {
  const std::scoped_lock lock(mutex_);
  return !is_introduced_;
}

serving::Engine Acquaintance::engine(std::string_view model) const {
  const std::scoped_lock lock(mutex_);
  // SGLang serves its model under any name.
  const auto served =
      models_.size() == 1 ? models_.begin() : std::ranges::find(models_, model, &servers::ServedModel::name);
  if (served == models_.end()) return {identity_.server, adds_bos_};
  return {identity_.server, adds_bos_, served->context, served->checkpoint};
}

void Acquaintance::ask_again() {
  const std::scoped_lock lock(mutex_);
  is_introduced_ = false;
  answers_ = 0;
}

void Acquaintance::introduce(const std::optional<servers::Identity>& told, bool adds_bos,
                             std::vector<servers::ServedModel> models) {
  const std::scoped_lock lock(mutex_);
  if (!told) return;
  adopt(*told);
  adds_bos_ = adds_bos;
  models_ = std::move(models);
  is_introduced_ = true;
}

void Acquaintance::adopt(const servers::Identity& seen) {
  if (seen.server == identity_.server) {
    if (!seen.version.empty()) identity_.version = seen.version;
  } else if (!seen.server.empty() && !is_given_) {
    if (!identity_.server.empty()) has_demanded_reasoning_ = false;
    identity_ = seen;
  }
}

std::optional<trace::Note> Acquaintance::learn_from(const Record& record) {
  if (!record.reading || !record.exchange.status) return std::nullopt;
  const trace::Exchange& exchange = record.exchange;
  const Answer& answer = record.reading->answer;
  const Reasoning& reasoning = answer.message.reasoning;
  const std::scoped_lock lock(mutex_);
  // It serves this client and still refuses our questions, so asking again would only hold requests up.
  if (exchange.was_accepted() && ++answers_ >= 2) is_introduced_ = true;
  if (record.reading->request.protocol == Protocol::chat && !reasoning.text.empty()) {
    if (std::exchange(answered_in_, reasoning.fullest_field()) != reasoning.fullest_field()) next_look_ = {};
  }
  if (answer.error && servers::classify_refusal(*exchange.status, *answer.error) == servers::Refusal::reasoning_missing)
    has_demanded_reasoning_ = true;
  // An answer that has its prompt already was written by --native, and says nothing of the server.
  if (const auto now = net::Clock::now(); now >= next_look_ && exchange.was_accepted() && !exchange.prompt) {
    next_look_ = now + kLookInterval;
    adopt(servers::identify_by_answer(exchange.response_headers, exchange.answer, answer.streamed));
  }
  if (identity_ == recorded_) return std::nullopt;
  recorded_ = identity_;
  return trace::Environment{identity_.server, identity_.version}.to_note();
}

}  // namespace tooltrace::gateway
