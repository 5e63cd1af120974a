#include "store/turn_memory.hpp"

#include <algorithm>

#include "store/packing.hpp"
#include "store/reader.hpp"
#include "store/turn_evidence.hpp"

namespace tooltrace::store {
namespace {

constexpr std::size_t kMemoBudget = std::size_t{64} << 20U;
/// A reader of a write-ahead log waits only while another process recovers or closes the store.
constexpr std::chrono::seconds kLockWait{1};

/// Turns that have the same reasoning are as good as one, but they may be of different models.
constexpr std::size_t kMostEqualTurnsTried = 8;

std::vector<IndexedTurn> if_all_agree(std::vector<IndexedTurn> turns) {
  const auto differs = [&](const IndexedTurn& turn) { return turn.key.reasoning != turns[0].key.reasoning; };
  if (std::ranges::any_of(turns, differs)) return {};
  if (turns.size() < 2) return turns;
  std::ranges::sort(turns, std::greater(), &IndexedTurn::id);
  turns.resize(std::min(turns.size(), kMostEqualTurnsTried));
  for (IndexedTurn& turn : turns) turn.conversation = 0;
  return turns;
}

std::size_t weight_of(const KnownTurn* turn) {
  return turn != nullptr ? sizeof(KnownTurn) + turn->reasoning.text.size() + turn->reasoning.details.size() : 0;
}

}  // namespace

TurnMemory::TurnMemory(const Location& location)
    : store_(location, Store::IfMissing::fail), index_(store_), memos_(kMemoBudget) {
  store_.database().wait_for_locks(kLockWait);
}

std::vector<IndexedTurn> TurnMemory::choose(const TurnKey& key, const Message& turn, const Memo* anchor,
                                            bool record_has_gaps) {
  const auto has_other_ids = [&](const IndexedTurn& each) { return each.key.call_ids != key.call_ids; };
  if (turn.has_distinctive_ids()) {
    std::vector<IndexedTurn> same_ids = index_.with_same_ids(key);
    if (same_ids.size() == 1) return same_ids;
  }
  if (record_has_gaps) return {};
  if (std::vector<IndexedTurn> twins = index_.after_same_history(key); !twins.empty()) {
    if (!std::ranges::all_of(twins, has_other_ids)) std::erase_if(twins, has_other_ids);
    return if_all_agree(std::move(twins));
  }
  // The history has been edited, but an earlier turn says which conversation this is.
  if (anchor == nullptr) return {};
  std::vector<IndexedTurn> later = index_.later_in_conversation(key, anchor->conversation, anchor->turn->id);
  std::erase_if(later, has_other_ids);
  return if_all_agree(std::move(later));
}

KnownTurnPtr TurnMemory::load(EntryId id, const Message& turn, std::string_view model) {
  Answer answer;
  std::string manifest;
  std::string packed_answer;
  {
    const Query row = store_.database().query(
        "SELECT summary, streamed, coalesce(delivered, answer), request FROM entries WHERE id = ?", id);
    if (!row->next()) return nullptr;
    answer = answer_in(*row);
    packed_answer = row->bytes(2);
    manifest = row->bytes(3);
  }
  if (!has_same_calls(answer.message, turn)) return nullptr;
  const std::optional<TurnSettings> settings = read_turn_settings(store_.pieces(), manifest);
  if (!settings || settings->model != model) return nullptr;
  if (settings->has_several_choices && !is_first_choice(unpack(packed_answer), answer.message, turn)) return nullptr;
  return std::make_shared<const KnownTurn>(
      KnownTurn{id, std::move(answer.message.reasoning), settings->asks_for_thinking});
}

TurnMemory::Memo TurnMemory::find(const TurnKey& key, const Message& turn, std::string_view model, const Memo* anchor,
                                  bool record_has_gaps) {
  Memo memo{.call_ids = key.call_ids, .model = hash(model)};
  for (const IndexedTurn& candidate : choose(key, turn, anchor, record_has_gaps)) {
    memo.turn = load(candidate.id, turn, model);
    memo.conversation = candidate.conversation;
    if (memo.turn) break;
  }
  return memo;
}

std::vector<KnownTurnPtr> TurnMemory::recall(std::string_view caller, const Request& request, bool record_has_gaps) {
  std::vector<KnownTurnPtr> known(request.history.size());
  const auto is_turn = [](const HistoryEntry& entry) {
    return entry->role == Role::assistant && entry->fingerprint.content != 0;
  };
  if (std::ranges::none_of(request.history, is_turn)) return known;
  const Transaction snapshot(store_.database(), Access::read);
  store_.catch_up();
  if (!index_.refresh([this](const TurnKey& key) { memos_.erase(key.in_history()); })) memos_.clear();
  const Hash caller_hash = hash(caller);
  const Hash model_hash = hash(request.model);
  std::optional<Memo> anchor;
  for (std::size_t index = 0; index < known.size(); ++index) {
    const HistoryEntry& entry = request.history[index];
    if (!is_turn(entry)) continue;
    const TurnKey key = TurnKey::of(caller_hash, entry.before, *entry);
    const Memo* memo = memos_.find(key.in_history());
    const bool is_doubtful = record_has_gaps && !entry->has_distinctive_ids();
    if (memo == nullptr || memo->call_ids != key.call_ids || memo->model != model_hash || is_doubtful) {
      Memo found = find(key, *entry, request.model, anchor ? &*anchor : nullptr, record_has_gaps);
      if (!found.turn && record_has_gaps) continue;
      const std::size_t weight = weight_of(found.turn.get());
      memo = &memos_.put(key.in_history(), std::move(found), weight);
    }
    known[index] = memo->turn;
    if (memo->turn && memo->conversation != 0) anchor = *memo;
  }
  return known;
}

}  // namespace tooltrace::store
