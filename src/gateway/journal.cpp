#include "gateway/journal.hpp"

#include <algorithm>

#include "diagnosis/completion.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::size_t kLiveTurns = 4096;
constexpr std::size_t kLiveBytes = std::size_t{64} << 20U;
constexpr std::size_t kJournalReaderBudget = std::size_t{32} << 20U;
constexpr std::size_t kMostUnclaimed = 64;

const Message* first_said(const Request& request) {
  const auto found =
      std::ranges::find(request.history, Role::user, [](const HistoryEntry& entry) { return entry->role; });
  return found == request.history.end() ? nullptr : found->message.get();
}

}  // namespace

Journal::Journal(store::Store& store, std::function<void(const diagnosis::Finding&)> on_finding)
    : on_finding_(std::move(on_finding)),
      writer_(store),
      turns_(store),
      reader_(kJournalReaderBudget, store.seed()),
      others_calls_(store) {
  start_diagnosis();
}

void Journal::start_diagnosis() {
  diagnoser_.emplace(
      diagnosis::Diagnoser::Options{.most_turns = kLiveTurns,
                                    .most_bytes = kLiveBytes,
                                    .on_finding = on_finding_,
                                    .find_conversation = std::bind_front(&Journal::find_conversation, this)});
  if (environment_) diagnoser_->add(*environment_);
}

void Journal::roll_back() {
  writer_.roll_back();
  turns_.forget();
  others_calls_.forget_position();
  start_diagnosis();
  latest_with_calls_.reset();
  latest_.reset();
  unclaimed_events_.clear();
}

std::optional<store::EntryId> Journal::find_conversation(const trace::Exchange& exchange, const HistoryEntry& turn,
                                                         bool in_doubt) {
  // An experiment that replays a user's turn must not change the verdict of that conversation.
  if (writer_.origin() == store::Origin::experiment) return std::nullopt;
  const auto key = store::TurnKey::of(hash(exchange.caller), turn.before, *turn);
  turns_.refresh();
  std::vector<store::IndexedTurn> found = in_doubt ? std::vector<store::IndexedTurn>() : turns_.after_same_history(key);
  if (found.empty() && turn->has_distinctive_ids()) found = turns_.with_same_ids(key);
  std::erase_if(found, std::mem_fn(&store::IndexedTurn::is_lost));
  const auto best = std::ranges::max_element(
      found, {}, [&](const store::IndexedTurn& each) { return std::pair(each.key.call_ids == key.call_ids, each.id); });
  return best == found.end() ? std::nullopt : std::optional(best->conversation);
}

void Journal::claim_events(const Answer& answer, std::vector<store::EntryId>& claimed) {
  std::erase_if(unclaimed_events_, [&](const Unclaimed& event) {
    const bool is_ours =
        std::ranges::any_of(answer.message.calls, [&](const Call& call) { return call.has_id(event.call_id); });
    if (is_ours) claimed.push_back(event.id);
    return is_ours;
  });
}

std::optional<std::string> Journal::take_unserialised(const Request& request) {
  const auto likeness = [&](const std::string& messages) {
    const Request listed = trace::read_unserialised(request.protocol, messages, reader_);
    if (listed.whole.dialogue == request.whole.dialogue) return 3;
    const Message* const opening = first_said(listed);
    if (opening == nullptr) return 1;  // The list is in a shape of the client's own.
    return first_said(request) != nullptr && first_said(request)->fingerprint.content == opening->fingerprint.content
               ? 2
               : 0;
  };
  const auto best = std::ranges::max_element(unclaimed_lists_, {}, likeness);
  if (best == unclaimed_lists_.end() || likeness(*best) == 0) return std::nullopt;
  std::string messages = std::move(*best);
  unclaimed_lists_.erase(best);
  return messages;
}

Receipt Journal::add(Record& record) {
  Receipt& receipt = record.receipt = {.id = writer_.take_id()};
  trace::Exchange& exchange = record.exchange;
  if (record.reading) {
    const Request& request = record.reading->request;
    if (!exchange.messages_before_serialization) exchange.messages_before_serialization = take_unserialised(request);
    latest_ = {receipt.id, request.protocol, request.whole.dialogue};
    if (exchange.messages_before_serialization) latest_.reset();
    std::vector<store::EntryId> early_events;
    claim_events(record.reading->received(), early_events);
    const bool has_calls = !record.reading->received().message.calls.empty();
    const store::EntryId conversation = diagnoser_->add(receipt.id, exchange, std::move(*record.reading));
    receipt.conversation = conversation;
    if (has_calls) latest_with_calls_ = conversation;
    for (const store::EntryId event : early_events) writer_.set_conversation(event, conversation);
  }
  writer_.add(receipt.id, receipt.conversation, exchange, {record.cut.pieces, record.forwarded_pieces}, record.packed);
  return receipt;
}

void Journal::add(const trace::Note& note) {
  std::optional<store::EntryId> conversation = diagnoser_->add(note);
  if (note.kind == trace::Note::Kind::environment)
    environment_ = environment_ ? trace::later_environment(*environment_, note) : note;
  // An agent's log can hold other sessions' calls.
  if (!conversation && note.member("afterwards") == "true") return;
  const store::EntryId id = writer_.take_id();
  // A gateway's client may report to another replica than the one that gave it the call.
  if (!conversation && on_finding_ && is_distinctive_id(note.member("call_id")))
    conversation = others_calls_.find(note.member("call_id"), writer_.source().value_or(0));
  if (!conversation && note.kind == trace::Note::Kind::client_event) {
    conversation = latest_with_calls_;
    if (unclaimed_events_.size() == kMostUnclaimed) unclaimed_events_.pop_front();
    unclaimed_events_.push_back({id, note.member("call_id")});
  }
  writer_.add(id, conversation, note);
}

void Journal::add_capture(Record& record, const capture::Captured& captured) {
  trace::Exchange& exchange = record.exchange;
  const Protocol protocol = exchange.protocol().value_or(Protocol::chat);
  const Request request = exchange.forwarded_request ? reader_.read(protocol, *exchange.forwarded_request)
                                                     : reader_.read(protocol, exchange.request, record.cut);
  const Answer answer = trace::read_answer(protocol, exchange, exchange.answer);
  const trace::Environment unknown;
  const diagnosis::Scene scene{exchange, request, answer, unknown};
  const diagnosis::Findings before = diagnosis::check_generation(scene);
  exchange.raw = captured.raw;
  exchange.raw_tokens = captured.raw_tokens;
  exchange.prompt = captured.prompt;
  exchange.raw_unavailable = captured.unavailable;
  writer_.set_capture(record.receipt.id, exchange);
  for (diagnosis::Finding& finding : diagnosis::check_generation(scene)) {
    const auto is_known = [&](const diagnosis::Finding& told) {
      return told.code == finding.code && told.boundaries == finding.boundaries;
    };
    finding.conversation = record.receipt.conversation.value_or(0);
    if (on_finding_ && std::ranges::none_of(before, is_known)) on_finding_(finding);
  }
}

Receipt Journal::import(trace::Line line) {
  writer_.set_origin(store::Origin::file);
  auto* exchange = std::get_if<trace::Exchange>(&line);
  if (exchange == nullptr) {
    add(std::get<trace::Note>(line));
    return {};
  }
  Record record;
  record.exchange = std::move(*exchange);
  trace::remove_credentials(record.exchange);
  record.cut = reader_.cut(record.exchange.protocol(), record.exchange.request);
  if (const auto& forwarded = record.exchange.forwarded_request)
    record.forwarded_pieces = reader_.cut(record.exchange.protocol(), *forwarded).pieces;
  record.reading = trace::read_bodies(record.exchange, record.cut, reader_);

  record.pack();
  return add(record);
}

void Journal::add_unserialised(std::string messages) {
  if (latest_ && trace::read_unserialised(latest_->protocol, messages, reader_).whole.dialogue == latest_->dialogue) {
    writer_.set_unserialised(latest_->id, messages);
    latest_.reset();
    return;
  }
  if (unclaimed_lists_.size() == kMostUnclaimed) unclaimed_lists_.pop_front();
  unclaimed_lists_.push_back(std::move(messages));
}

}  // namespace tooltrace::gateway
