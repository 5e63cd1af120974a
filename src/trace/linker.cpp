#include "trace/linker.hpp"

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "support/text.hpp"

namespace tooltrace::trace {
namespace {

/// Of many exchanges that share a key, only the latest are weighed, so that linking takes constant time.
constexpr std::size_t kCandidatesPerKey = 16;

/// A failed request that is sent again after this long starts a new conversation.
constexpr std::chrono::minutes kRetryWindow{2};

// The kinds of key under which an exchange is found.
constexpr Hash kByDialogue = 1;
constexpr Hash kByExactTurn = 2;
constexpr Hash kByContent = 3;
constexpr Hash kByCallId = 4;

Hash session_of(const Exchange& exchange) {
  constexpr std::array<std::string_view, 5> kHeaders = {"x-claude-code-session-id", "session-id", "session_id",
                                                        "x-session-id", "x-deepseek-harness-session-id"};
  for (const Header& field : exchange.request_headers) {
    if (std::ranges::find(kHeaders, field.name) != kHeaders.end()) return hash(field.value);
  }
  return 0;
}

/// The first thing that was said.
Hash opening_of(const Request& request) {
  for (const HistoryEntry& entry : request.history) {
    if (entry->role != Role::system && !entry->fingerprint.parts.empty()) return entry->fingerprint.content;
  }
  return 0;
}

bool is_model_turn(const HistoryEntry& entry) {
  return entry->role == Role::assistant && !entry->fingerprint.parts.empty();
}

Hash exact_key(const Prefix& before, const Message& turn, Hash ids) {
  return mix(mix(mix(kByExactTurn, before.context), turn.fingerprint.content), ids);
}

Hash id_key(std::string_view id) { return hash(id, kByCallId); }

}  // namespace

class Linker::Index {
 public:
  [[nodiscard]] Link find(const Exchange& exchange, const Request& request) const {
    const Asker asker{request, hash(exchange.caller), session_of(exchange), opening_of(request), exchange.started};
    Link link;
    locate_last_turn(request, link);
    if (link.has_replay()) find_replayed(asker, link);
    find_passed_over(asker, link);
    if (!link.parent) find_by_results(asker, link);
    if (link.parent) link.conversation = node(*link.parent).conversation;
    find_repeated(asker, link);
    if (!link.conversation && link.has_replay()) find_by_earlier_turns(asker, link);
    return link;
  }

  void add(const Exchange& exchange, const Request& request, const Answer& answer, const Link& link,
           ConversationId conversation) {
    if (link.parent && link.has_replay() && *link.parent >= first_) nodes_[*link.parent - first_].replayed = true;
    const Message& message = answer.message;
    Node added{.conversation = conversation,
               .prefix = request.whole,
               .caller = hash(exchange.caller),
               .session = session_of(exchange),
               .opening = opening_of(request),
               .content = message.fingerprint.content,
               .reasoning = hash(trim(message.reasoning.text)),
               .answered = answer.is_complete() && !message.fingerprint.parts.empty(),
               .has_calls = !message.calls.empty()};
    if (exchange.started) added.finished = *exchange.started + exchange.duration.value_or(Micros(0));
    added.keys.push_back(mix(kByDialogue, request.whole.dialogue));
    if (added.content != 0) {
      added.keys.push_back(exact_key(request.whole, message, message.fingerprint.ids));
      if (message.fingerprint.streamed_ids != message.fingerprint.ids)
        added.keys.push_back(exact_key(request.whole, message, message.fingerprint.streamed_ids));
      added.keys.push_back(mix(kByContent, added.content));
    }
    for (const Call& call : message.calls) {
      added.keys.push_back(id_key(call.id));
      if (!call.streamed_id.empty()) added.keys.push_back(id_key(call.streamed_id));
    }
    for (const Hash key : added.keys) {
      Candidates& candidates = by_key_[key];
      if (candidates.size() == kCandidatesPerKey) candidates.erase(candidates.begin());
      candidates.push_back(first_ + nodes_.size());
    }
    nodes_.push_back(std::move(added));
  }

  void forget_oldest() {
    for (const Hash key : nodes_.front().keys) {
      const auto found = by_key_.find(key);
      if (found == by_key_.end() || found->second.front() != first_) continue;
      found->second.erase(found->second.begin());
      if (found->second.empty()) by_key_.erase(found);
    }
    nodes_.pop_front();
    ++first_;
  }

 private:
  using Candidates = boost::container::small_vector<TurnIndex, 1>;

  struct Node {
    ConversationId conversation;
    Prefix prefix;
    Hash caller;
    Hash session;
    Hash opening;
    Hash content;
    Hash reasoning;
    bool answered;
    bool has_calls;
    bool replayed = false;
    std::optional<Time> finished;
    boost::container::small_vector<Hash, 4> keys;

    [[nodiscard]] bool issued(std::string_view id) const {
      return !id.empty() && std::ranges::find(keys, id_key(id)) != keys.end();
    }
  };

  struct Asker {
    const Request& request;
    Hash caller;
    Hash session;
    Hash opening;
    std::optional<Time> started;

    [[nodiscard]] bool may_follow(const Node& earlier) const {
      return earlier.caller == caller && (session == 0 || earlier.session == 0 || session == earlier.session);
    }
  };

  [[nodiscard]] const Node& node(TurnIndex index) const { return nodes_[index - first_]; }

  [[nodiscard]] const Candidates& candidates(Hash key) const {
    static const Candidates kNone;
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? kNone : found->second;
  }

  template <typename Predicate>
  [[nodiscard]] std::optional<TurnIndex> latest(Hash key, const Predicate& fits) const {
    const Candidates& all = candidates(key);
    const auto found = std::find_if(all.rbegin(), all.rend(), [&](TurnIndex index) { return fits(node(index)); });
    return found == all.rend() ? std::nullopt : std::optional(*found);
  }

  /// Clients split a turn into several messages in a row.
  static void locate_last_turn(const Request& request, Link& link) {
    const std::vector<HistoryEntry>& history = request.history;
    std::size_t end = history.size();
    while (end > 0 && !is_model_turn(history[end - 1])) --end;
    std::size_t begin = end;
    while (begin > 0 && is_model_turn(history[begin - 1])) --begin;
    link.replay_begin = begin;
    link.replay_end = end;
  }

  /// How well `turn` passes for the answer of `earlier`; 0 if it does not.
  static int likeness(const Asker& asker, const HistoryEntry& turn, const Node& earlier) {
    const auto shared = std::ranges::find_if(turn->calls, [&](const Call& call) { return earlier.issued(call.id); });
    const bool same_id = shared != turn->calls.end();
    const bool sure_id = same_id && is_distinctive_id(shared->id);
    const bool same_dialogue = earlier.prefix.dialogue == turn.before.dialogue;
    const bool same_content = earlier.content == turn->fingerprint.content;
    const bool awaited = earlier.has_calls && !earlier.replayed;
    const bool same_opening = earlier.opening == asker.opening;
    const bool fits = sure_id || (same_content && (same_dialogue || same_opening || (same_id && awaited))) ||
                      (same_dialogue && earlier.content != 0 && (same_id || !earlier.replayed));
    if (!fits || (!sure_id && earlier.caller != asker.caller)) return 0;
    int score = 1;
    for (const bool sign :
         {sure_id, same_dialogue, same_content, same_id, earlier.prefix.context == turn.before.context,
          earlier.session == asker.session, earlier.reasoning == hash(trim(turn->reasoning.text)), !earlier.replayed}) {
      score = (score * 2) + static_cast<int>(sign);
    }
    return score;
  }

  [[nodiscard]] std::optional<TurnIndex> author_of(const Asker& asker, const HistoryEntry& turn) const {
    std::pair<int, TurnIndex> best{0, 0};
    const auto weigh = [&](Hash key) {
      for (const TurnIndex index : candidates(key)) best = std::max(best, {likeness(asker, turn, node(index)), index});
    };
    weigh(exact_key(turn.before, *turn, turn->fingerprint.ids));
    if (best.first == 0) {
      weigh(mix(kByDialogue, turn.before.dialogue));
      weigh(mix(kByContent, turn->fingerprint.content));
      for (const Call& call : turn->calls) weigh(id_key(call.id));
    }
    return best.first > 0 ? std::optional(best.second) : std::nullopt;
  }

  void find_replayed(const Asker& asker, Link& link) const {
    const std::vector<HistoryEntry>& history = asker.request.history;
    // Messages in a row may also be separate answers, so the later ones are tried first.
    for (std::size_t at = link.replay_end; at-- > link.replay_begin;) {
      const std::optional<TurnIndex> author = author_of(asker, history[at]);
      if (!author) continue;
      link.parent = author;
      link.history_intact = node(*author).prefix.dialogue == history[at].before.dialogue;
      if (link.history_intact) {
        link.replay_begin = at;
        return;
      }
    }
    find_interleaved(asker, link);
  }

  /// The calls of one turn can come back as call, result, call, result.
  void find_interleaved(const Asker& asker, Link& link) const {
    const std::vector<HistoryEntry>& history = asker.request.history;
    const std::vector<Call>& last_calls = history[link.replay_begin]->calls;
    if (last_calls.empty()) return;
    const auto issuer =
        latest(id_key(last_calls[0].id), [&](const Node& earlier) { return asker.may_follow(earlier); });
    for (std::size_t at = link.replay_begin; issuer && at-- > 0;) {
      if (!is_model_turn(history[at])) continue;
      const std::vector<Call>& calls = history[at]->calls;
      if (calls.empty() || calls[0].id == last_calls[0].id || !node(*issuer).issued(calls[0].id)) return;
      if (node(*issuer).prefix.dialogue != history[at].before.dialogue) continue;
      link.parent = issuer;
      link.replay_begin = at;
      link.history_intact = true;
      return;
    }
  }

  /// An exchange whose whole history stands here, followed by something other than its answer.
  void find_passed_over(const Asker& asker, Link& link) const {
    const std::vector<HistoryEntry>& history = asker.request.history;
    const auto may_precede = [&](const Node& earlier) { return asker.may_follow(earlier) && !earlier.replayed; };
    std::optional<TurnIndex> passed;
    std::size_t position = 0;
    for (std::size_t at = link.replay_end; at < history.size(); ++at) {
      if (history[at]->role == Role::system) continue;
      Prefix prefix = history[at].before;
      for (const Hash part : history[at]->fingerprint.parts) {
        const auto found = prefix.dialogue == 0 ? std::nullopt : latest(mix(kByDialogue, prefix.dialogue), may_precede);
        if (found && (!link.parent || *found > *link.parent)) {
          passed = found;
          position = at;
        }
        prefix.extend(history[at]->role, part);
      }
    }
    if (!passed) return;
    link.conversation = node(*passed).conversation;
    if (!node(*passed).answered || !node(*passed).has_calls) return;
    link.parent = passed;
    link.replay_begin = link.replay_end = position;
    link.history_intact = true;
  }

  void find_by_results(const Asker& asker, Link& link) const {
    const std::vector<HistoryEntry>& history = asker.request.history;
    for (std::size_t at = link.replay_end; at < history.size(); ++at) {
      for (const ToolResult& result : history[at]->results) {
        const auto issuer = latest(id_key(result.call_id), [&](const Node& earlier) {
          return asker.may_follow(earlier) && (!earlier.replayed || is_distinctive_id(result.call_id));
        });
        if (!issuer) continue;
        link.parent = issuer;
        link.replay_begin = link.replay_end = at;
        return;
      }
    }
  }

  /// The same messages after a sound answer are a new run of the same task, unless a session header says otherwise.
  void find_repeated(const Asker& asker, Link& link) const {
    const auto twin = latest(mix(kByDialogue, asker.request.whole.dialogue), [&](const Node& earlier) {
      const bool recent = !asker.started || !earlier.finished || *asker.started - *earlier.finished < kRetryWindow;
      return asker.may_follow(earlier) && (asker.session != 0 || recent) &&
             (!link.conversation || earlier.conversation == link.conversation);
    });
    if (!twin) return;
    const Node& earlier = node(*twin);
    if (!earlier.answered) link.retries = twin;
    if (earlier.answered && asker.session != 0 && asker.session == earlier.session) link.repeats = twin;
    if (link.retries || link.repeats) link.conversation = earlier.conversation;
  }

  /// The last turn was not seen here, but one shortly before it may have been.
  void find_by_earlier_turns(const Asker& asker, Link& link) const {
    constexpr std::size_t kEntriesToLookBack = 8;
    const std::size_t oldest = link.replay_begin - std::min(link.replay_begin, kEntriesToLookBack);
    for (std::size_t at = link.replay_begin; at-- > oldest && !link.conversation;) {
      const HistoryEntry& entry = asker.request.history[at];
      const auto author = is_model_turn(entry) ? author_of(asker, entry) : std::nullopt;
      if (author) link.conversation = node(*author).conversation;
    }
  }

  std::deque<Node> nodes_;
  TurnIndex first_ = 0;
  boost::unordered_flat_map<Hash, Candidates> by_key_;
};

Linker::Linker() : index_(std::make_unique<Index>()) {}
Linker::~Linker() = default;

Link Linker::find(const Exchange& exchange, const Request& request) const { return index_->find(exchange, request); }

void Linker::add(const Exchange& exchange, const Request& request, const Answer& answer, const Link& link,
                 ConversationId conversation) {
  index_->add(exchange, request, answer, link, conversation);
}

void Linker::forget_oldest() { index_->forget_oldest(); }

}  // namespace tooltrace::trace
