#include "store/turn_memory.hpp"

#include <algorithm>

#include "conversation/call_check.hpp"
#include "store/reader.hpp"

namespace tooltrace::store {
namespace {

constexpr std::size_t kMemoBudget = std::size_t{64} << 20U;
/// A reader of a write-ahead log waits only while another process recovers or closes the store.
constexpr std::chrono::seconds kLockWait{1};

/// Turns that have the same reasoning are as good as one.
std::optional<IndexedTurn> the_one_of(const std::vector<IndexedTurn>& turns) {
  const auto differs = [&](const IndexedTurn& turn) { return turn.key.reasoning != turns[0].key.reasoning; };
  if (turns.empty() || std::ranges::any_of(turns, differs)) return std::nullopt;
  IndexedTurn first = std::ranges::min(turns, {}, &IndexedTurn::id);
  if (turns.size() > 1) first.conversation = 0;
  return first;
}

bool has_same_calls(const Message& original, const Message& copy) {
  return std::ranges::equal(original.calls, copy.calls, [](const Call& call, const Call& other) {
    const std::optional<ArgumentChange> change = compare_arguments(call.json(), other.json());
    // An agent rewrites a call that it could not run, and then only its id is left.
    const bool was_unfit = json::Document(call.json()).error().has_value() || call.name != other.name;
    return !change || change->cosmetic || (was_unfit && call.has_id(other.id));
  });
}

}  // namespace

TurnMemory::TurnMemory(const Location& location)
    : store_(location, Store::IfMissing::fail), index_(store_), memos_(kMemoBudget) {
  store_.database().wait_for_locks(kLockWait);
}

std::optional<IndexedTurn> TurnMemory::choose(const TurnKey& key, const Message& turn, const Memo* anchor,
                                              bool record_has_gaps) {
  const auto has_other_ids = [&](const IndexedTurn& each) { return each.key.call_ids != key.call_ids; };
  if (turn.has_distinctive_ids()) {
    const std::vector<IndexedTurn> same_ids = index_.with_same_ids(key);
    if (same_ids.size() == 1) return same_ids[0];
  }
  if (record_has_gaps) return std::nullopt;
  if (std::vector<IndexedTurn> twins = index_.after_same_history(key); !twins.empty()) {
    if (!std::ranges::all_of(twins, has_other_ids)) std::erase_if(twins, has_other_ids);
    return the_one_of(twins);
  }
  // The history has been edited, but an earlier turn says which conversation this is.
  if (anchor == nullptr) return std::nullopt;
  std::vector<IndexedTurn> later = index_.later_in_conversation(key, anchor->conversation, anchor->turn->id);
  std::erase_if(later, has_other_ids);
  return the_one_of(later);
}

KnownTurnPtr TurnMemory::load(EntryId id, const Message& turn) {
  const Query row =
      store_.database().query("SELECT summary, streamed, coalesce(delivered, answer) FROM entries WHERE id = ?", id);
  if (!row->next()) return nullptr;
  Answer answer = answer_in(*row);
  if (!has_same_calls(answer.message, turn)) return nullptr;
  return std::make_shared<const KnownTurn>(KnownTurn{id, std::move(answer.message.reasoning)});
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
  std::optional<Memo> anchor;
  for (std::size_t index = 0; index < known.size(); ++index) {
    const HistoryEntry& entry = request.history[index];
    if (!is_turn(entry)) continue;
    const TurnKey key = TurnKey::of(caller_hash, entry.before, *entry);
    const Memo* memo = memos_.find(key.in_history());
    const bool is_doubtful = record_has_gaps && !entry->has_distinctive_ids();
    if (memo == nullptr || memo->call_ids != key.call_ids || is_doubtful) {
      const std::optional<IndexedTurn> chosen = choose(key, *entry, anchor ? &*anchor : nullptr, record_has_gaps);
      KnownTurnPtr turn = chosen ? load(chosen->id, *entry) : nullptr;
      if (!turn && record_has_gaps) continue;
      const std::size_t weight =
          turn ? sizeof(KnownTurn) + turn->reasoning.text.size() + turn->reasoning.details.size() : 0;
      memo = &memos_.put(key.in_history(), {key.call_ids, std::move(turn), chosen ? chosen->conversation : 0}, weight);
    }
    known[index] = memo->turn;
    if (memo->turn && memo->conversation != 0) anchor = *memo;
  }
  return known;
}

}  // namespace tooltrace::store
