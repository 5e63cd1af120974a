#include "gateway/acquaintance.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::gateway {
namespace {

/// Another server can take over the same address, so answers are looked at again, but not each of a flood of them.
constexpr std::chrono::milliseconds kLookInterval{20};

}  // namespace

servers::Identity Acquaintance::identity() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

repair::ServerHabits Acquaintance::habits(std::string_view model, bool has_refused) {
  const std::scoped_lock lock(mutex_);
  const Model* const found = answers_by_model_.find(hash(model));
  const Model seen = found != nullptr ? *found : Model{};
  servers::Identity identity = is_given_ ? identity_ : seen.identity;
  if (identity.server == told_.server && identity.version.empty()) identity = told_;
  if (identity.server.empty() && (!seen.answered_in || !servers::is_known_to_ignore(told_, *seen.answered_in)))
    identity = told_;
  const servers::Profile* const profile = servers::find_profile(identity.server);
  repair::ServerHabits habits{servers::field_read_by(identity),
                              has_refused || (profile != nullptr && profile->demands_reasoning), has_refused};
  if (!habits.field) habits.field = has_refused ? ReasoningField::reasoning_content : seen.answered_in;
  if (profile != nullptr) habits.item_field = profile->reads_of_item;
  habits.alias = servers::alias_read_by(identity);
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
  told_ = *told;
  adds_bos_ = adds_bos;
  models_ = std::move(models);
  is_introduced_ = true;
}

void Acquaintance::adopt(const servers::Identity& seen) {
  if (seen.server == identity_.server) {
    if (!seen.version.empty()) identity_.version = seen.version;
  } else if (!seen.server.empty() && !is_given_) {
    identity_ = seen;
  }
}

void Acquaintance::learn_from_answer(const Record& record) {
  const trace::Exchange& exchange = record.exchange;
  const Answer& answer = record.reading->answer;
  const Reasoning& reasoning = answer.message.reasoning;
  const Hash key = hash(record.reading->request.model);
  Model* const known = answers_by_model_.find(key);
  Model& model = known != nullptr ? *known : answers_by_model_.put(key, {});
  if (record.reading->request.protocol == Protocol::chat && !reasoning.text.empty()) {
    if (std::exchange(model.answered_in, reasoning.fullest_field()) != reasoning.fullest_field()) model.next_look = {};
  }
  // An answer that has its prompt already was written by --native, and says nothing of the server.
  const auto now = net::Clock::now();
  if (now < model.next_look || exchange.prompt) return;
  model.next_look = now + kLookInterval;
  const servers::Identity seen =
      servers::identify_by_answer(exchange.response_headers, exchange.answer, answer.streamed);
  adopt(seen);
  if (seen.server.empty()) return;
  if (seen.server != model.identity.server || !seen.version.empty()) model.identity = seen;
  if (seen.server != told_.server) told_ = {};
}

std::optional<trace::Note> Acquaintance::learn_from(const Record& record) {
  if (!record.reading || !record.exchange.status) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (record.exchange.was_accepted()) {
    // It serves this client and still refuses our questions, so asking again would only hold requests up.
    if (++answers_ >= 2) is_introduced_ = true;
    learn_from_answer(record);
  }
  if (identity_ == recorded_) return std::nullopt;
  recorded_ = identity_;
  return trace::Environment{identity_.server, identity_.version}.to_note();
}

}  // namespace tooltrace::gateway
