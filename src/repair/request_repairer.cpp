#include "repair/request_repairer.hpp"

#include <algorithm>
#include <numeric>

#include "protocol/editor.hpp"
#include "repair/structure.hpp"
#include "repair/stuck_history.hpp"
#include "servers/profile.hpp"

namespace tooltrace::repair {
namespace {

using Kind = trace::Repair::Kind;
using KnownTurns = std::vector<KnownTurnPtr>;

constexpr std::size_t kEditBudget = std::size_t{32} << 20U;

bool is_chat_field(const Reasoning& reasoning) {
  return reasoning.is_present() && reasoning.field < ReasoningField::thinking_block;
}

ReasoningField choose_item_field(const Request& request, const KnownTurns& known, const ServerHabits& habits) {
  if (habits.item_field) return *habits.item_field;
  const auto has_text = [](const Reasoning& each) { return each.field >= ReasoningField::item && !each.text.empty(); };
  for (std::size_t at = known.size(); at-- > 0;) {
    if (known[at] && has_text(known[at]->reasoning)) return known[at]->reasoning.field;
  }
  for (std::size_t at = request.history.size(); at-- > 0;) {
    if (has_text(request.history[at]->reasoning)) return request.history[at]->reasoning.field;
  }
  return ReasoningField::item;
}

ReasoningField choose_field(const Request& request, const KnownTurns& known, const ServerHabits& habits) {
  if (request.protocol == Protocol::messages) return ReasoningField::thinking_block;
  if (request.protocol == Protocol::responses) return choose_item_field(request, known, habits);
  if (habits.field) return *habits.field;
  for (std::size_t at = known.size(); at-- > 0;) {
    if (known[at] && is_chat_field(known[at]->reasoning)) return known[at]->reasoning.fullest_field();
  }
  for (std::size_t at = request.history.size(); at-- > 0;) {
    if (is_chat_field(request.history[at]->reasoning)) return request.history[at]->reasoning.fullest_field();
  }
  return ReasoningField::reasoning_content;
}

}  // namespace

class RequestRepairer::Pass {
 public:
  Pass(RequestRepairer& owner, std::string_view body, const protocol::Cut& cut, const Request& request)
      : owner_(owner), body_(body), cut_(cut), request_(request), edits_(cut.pieces.size()) {}

  void mend_turns(const KnownTurns& known, const ServerHabits& habits, Plan::Reach reach) {
    if (request_.protocol == Protocol::messages && request_.thinking == false) return;
    const ReasoningField field = choose_field(request_, known, habits);
    const bool follows_hosted_rule = habits.demands_reasoning && !habits.has_refused;
    const bool may_think =
        request_.thinking.value_or(!follows_hosted_rule || servers::hosted_thinks_by_default(request_.model));
    const std::size_t first_demanded = follows_hosted_rule ? after_last_user_message() : 0;
    const std::size_t first_restored = first_within(reach);
    for (std::size_t index = 0; index < request_.history.size(); ++index) {
      const HistoryEntry& entry = request_.history[index];
      if (!takes_reasoning(index, habits) || is_switched_off(known[index].get(), habits)) continue;
      const bool matters = may_think && (!entry->calls.empty() || !request_.tools->empty());
      const auto is_exempt = [](const Call& call) { return servers::is_exempt_from_reasoning(call.id); };
      const Reasoning& sent = entry->reasoning;
      const bool is_under_alias = !sent.text.empty() && sent.field == habits.alias && !sent.under_both_names;
      const Wants wants{is_under_alias ? sent.field : field, habits.demands_reasoning && matters &&
                                                                 index >= first_demanded &&
                                                                 std::ranges::none_of(entry->calls, is_exempt)};
      const bool is_restored = index >= first_restored;
      mend_turn(entry, is_restored ? known[index].get() : nullptr, wants, matters && is_restored);
    }
  }

  void mend_order() {
    for (const HistoryEntry& entry : request_.history) {
      if (entry->has_text_before_results) mend_block_order(entry);
    }
    moves_ = find_strays(request_);
  }

  void mend_tools() {
    const protocol::Cut::Part* const tools = cut_.member("tools");
    if (tools == nullptr || !tools->piece || !request_.tools->has_incomplete_schema()) return;
    apply(*tools->piece, tools->value, 0, [](std::string_view list) {
      CompletedTools completed = complete_schemas(list);
      return Edit{.bytes = std::move(completed.list), .kind = Kind::schema_completed, .count = completed.count};
    });
  }

  RepairedRequest finish() {
    std::vector<std::size_t> order(cut_.pieces.size());
    std::iota(order.begin(), order.end(), 0);
    const auto items = order.begin() + static_cast<std::ptrdiff_t>(cut_.first_item_piece);
    for (const Move& move : moves_) {
      const auto last = items + static_cast<std::ptrdiff_t>(move.after) + 1;
      const auto stray =
          std::find(std::make_reverse_iterator(last), order.rend(), cut_.first_item_piece + move.item).base() - 1;
      std::rotate(stray, stray + 1, last);
      trace::count_repair(result_.repairs, Kind::results_reordered);
    }
    if (!is_edited_ && moves_.empty()) return std::move(result_);
    std::string& body = result_.body.emplace();
    body.reserve(body_.size() + added_bytes_);
    result_.pieces.reserve(order.size());
    for (const std::size_t index : order) {
      const std::size_t begin = body.size();
      const Edit* const edit = edits_[index].get();
      body += edit != nullptr ? edit->bytes : cut_.pieces[index].span.in(body_);
      result_.pieces.push_back({{begin, body.size()}, edit != nullptr ? edit->digest : cut_.pieces[index].digest});
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool takes_reasoning(std::size_t index, const ServerHabits& habits) const {
    const Message& turn = *request_.history[index];
    if (turn.role != Role::assistant) return false;
    if (turn.fingerprint.parts.empty() && (!habits.has_refused || !turn.foreign_content.empty())) return false;
    // A last turn without calls is one that the model is to continue.
    return index + 1 < request_.history.size() || !turn.calls.empty() || turn.reasoning.is_present();
  }

  /// A Messages client that had to ask for thinking switches it off by no longer asking.
  [[nodiscard]] bool is_switched_off(const KnownTurn* turn, const ServerHabits& habits) const {
    return request_.protocol == Protocol::messages && !request_.thinking && turn != nullptr && turn->was_asked_for &&
           !habits.demands_reasoning;
  }

  [[nodiscard]] std::size_t first_within(Plan::Reach reach) const {
    if (reach == Plan::Reach::all_turns) return 0;
    return reach == Plan::Reach::open_turns ? after_last_user_message() : request_.history.size();
  }

  /// Whether hosted DeepSeek takes it for the user's words. Results are not, though Messages has them in such a
  /// message.
  [[nodiscard]] bool is_users(const HistoryEntry& entry) const {
    if (entry->role == Role::user) return entry->results.empty() || !entry->text.empty() || entry->attachments != 0;
    if (entry->role != Role::system || entry.item_count == 0 || servers::hosted_serves_v41(request_.model))
      return false;
    // V4 has no system token, so some of these are given to it as the user's.
    if (request_.protocol == Protocol::messages) return !entry->text.empty() || entry->attachments != 0;
    const json::Document item(cut_.items[entry.first_item].in(body_));
    return item["role"].is("developer");
  }

  [[nodiscard]] std::size_t after_last_user_message() const {
    std::size_t end = request_.history.size();
    while (end > 0 && !is_users(request_.history[end - 1])) --end;
    return end;
  }

  /// `make` gives the new form of `value`, the end of a piece. `circumstances` is all else that this depends on.
  template <typename Make>
  void apply(std::size_t piece_index, Span value, Hash circumstances, const Make& make) {
    const protocol::Piece& piece = cut_.pieces[piece_index];
    const Digest key{mix(piece.digest.low, circumstances), piece.digest.high};
    const std::shared_ptr<const Edit>* edit = owner_.edits_.find(key);
    if (edit == nullptr) {
      Edit made = make(value.in(body_));
      if (made.bytes == value.in(body_)) made = {};
      if (!made.bytes.empty()) made.bytes.insert(0, Span{piece.span.begin, value.begin}.in(body_));
      made.digest = digest(made.bytes, owner_.seed_);
      const std::size_t weight = sizeof(Edit) + made.bytes.size();
      edit = &owner_.edits_.put(key, std::make_shared<const Edit>(std::move(made)), weight);
    }
    if ((*edit)->kind) trace::count_repair(result_.repairs, *(*edit)->kind, (*edit)->count);
    if ((*edit)->bytes.empty()) return;
    edits_[piece_index] = *edit;
    added_bytes_ += (*edit)->bytes.size();
    is_edited_ = true;
  }

  template <typename Make>
  void apply(const HistoryEntry& entry, Hash circumstances, const Make& make) {
    apply(cut_.first_item_piece + entry.first_item, cut_.items[entry.first_item], circumstances, make);
  }

  void mend_block_order(const HistoryEntry& entry) {
    apply(entry, 0, [](std::string_view item) {
      return Edit{.bytes = with_results_first(item), .kind = Kind::results_reordered};
    });
  }

  void mend_turn(const HistoryEntry& entry, const KnownTurn* known, const Wants& wants, bool matters) {
    const Hash flags = (static_cast<Hash>(wants.field) * 4) + (wants.demands_reasoning ? 2 : 0) + (matters ? 1 : 0);
    apply(entry, mix(flags, known != nullptr ? static_cast<Hash>(known->id) : 0), [&](std::string_view item) {
      const Reasoning* const original = known != nullptr ? &known->reasoning : nullptr;
      const Restoration restoration = restore(*entry, original, wants);
      if (!restoration.reasoning) return Edit{.kind = matters ? restoration.kind : std::nullopt};
      const json::Document document(item);
      if (has_second_text(document.root(), entry->reasoning, original)) return Edit{};
      return Edit{
          .bytes = protocol::editor_of(request_.protocol).with_reasoning(document.root(), *restoration.reasoning),
          .kind = restoration.kind};
    });
  }

  RequestRepairer& owner_;
  std::string_view body_;
  const protocol::Cut& cut_;
  const Request& request_;
  /// For each piece, null if it stays.
  std::vector<std::shared_ptr<const Edit>> edits_;
  std::vector<Move> moves_;
  std::size_t added_bytes_ = 0;
  bool is_edited_ = false;
  RepairedRequest result_;
};

RequestRepairer::RequestRepairer(Hash seed) : seed_(seed), edits_(kEditBudget) {}

RepairedRequest RequestRepairer::repair(std::string_view body, const protocol::Cut& cut, const Request& request,
                                        const KnownTurns& known, const ServerHabits& habits, const Plan& plan) {
  Pass pass(*this, body, cut, request);
  if (plan.edits_reasoning) pass.mend_turns(known, habits, plan.reach);
  if (plan.tidies) {
    pass.mend_order();
    pass.mend_tools();
  }
  RepairedRequest repaired = pass.finish();
  if (plan.mends == Mends{}) return repaired;
  if (std::optional<std::string> mended =
          mend_stuck_history(repaired.body ? *repaired.body : body, request, plan.mends, repaired.repairs)) {
    repaired.pieces = protocol::cut_request(request.protocol, *mended, seed_).pieces;
    repaired.body = std::move(mended);
  }
  return repaired;
}

}  // namespace tooltrace::repair
