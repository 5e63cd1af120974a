#include "diagnosis/refusal.hpp"

#include <fmt/core.h>

#include <array>

#include "conversation/pairing.hpp"
#include "diagnosis/harness.hpp"
#include "json/outline.hpp"
#include "servers/refusal.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using servers::Refusal;

struct RequestFault {
  Refusal refusal;
  Code code;
  std::string_view what;
};

constexpr auto kRequestFaults = std::to_array<RequestFault>({
    {Refusal::tool_choice, Code::tool_choice_refused, "for its tool_choice"},
    {Refusal::tool_schema, Code::tool_schema_refused, "for a tool's schema"},
    {Refusal::tool_name, Code::tool_name_refused, "for a tool's name"},
    {Refusal::tools_not_enabled, Code::tools_not_enabled, "because tool calling is not switched on"},
    {Refusal::context_limit, Code::context_limit, "for its size"},
    {Refusal::parameter, Code::request_refused, "for one of its parameters"},
    {Refusal::credentials, Code::credentials_refused, "for its credentials"},
    {Refusal::rate_limit, Code::rate_limited, "for its rate limit"},
    {Refusal::not_found, Code::route_not_found, "because it serves no such path"},
});

class Explanation {
 public:
  Explanation(const Scene& scene, const Past& past)
      : scene_(scene),
        past_(past),
        history_(scene.request.history),
        status_(scene.exchange.status.value_or(0)),
        text_(scene.answer.error.value_or("")),
        refusal_(servers::classify_refusal(status_, text_)) {}

  [[nodiscard]] std::optional<Finding> run() const {
    if (refusal_ == Refusal::by_gateway) {
      return error(Code::gateway_refused, Boundary::request,
                   "The gateway refused the request. The server never saw it.")
          .show(fmt::format("gateway ({})", status_), text_);
    }
    std::optional<Finding> finding = classify();
    if (finding) finding->show(fmt::format("server ({})", status_), text_).mendable_with(kFix, names_mendable_form());
    return finding;
  }

 private:
  [[nodiscard]] bool is_server_error() const { return status_ >= 500 || scene_.exchange.was_accepted(); }

  [[nodiscard]] std::optional<Finding> classify() const {
    const auto* const fault = std::ranges::find(kRequestFaults, refusal_, &RequestFault::refusal);
    // A 5xx can mention a parameter in passing, as in a stack trace.
    const bool in_passing =
        is_server_error() && refusal_ != Refusal::context_limit && refusal_ != Refusal::tools_not_enabled;
    if (refusal_ == Refusal::context_limit && was_enlarged()) return too_large_with_reasoning();
    if (fault != kRequestFaults.end() && !in_passing) {
      return error(fault->code, Boundary::request, fmt::format("The server refused the request {}.", fault->what))
          .mendable_with(kFix, refusal_ == Refusal::tool_schema && scene_.request.tools->has_incomplete_schema());
    }
    if (scene_.exchange.lacks.request || (!scene_.request.readable && refusal_ == Refusal::reasoning_missing))
      return by_words_alone();
    switch (refusal_) {
      case Refusal::reasoning_missing:
        return missing_reasoning();
      case Refusal::stored_answer_unknown:
        return error(Code::history_not_sent, Boundary::history,
                     "The request names an earlier answer instead of replaying the turns.");
      case Refusal::result_missing:
      case Refusal::result_without_call:
      case Refusal::id_repeated:
      case Refusal::replayed_turn_malformed:
        if (parent_explains_it()) return std::nullopt;
        return unpaired().value_or(refused_turns());
      case Refusal::replayed_arguments:
        return unreadable_arguments().value_or(is_server_error() ? server_failure() : refused_turns());
      case Refusal::server_fault:
        return server_failure();
      case Refusal::body_malformed:
        if (!is_server_error()) return malformed();
        [[fallthrough]];
      default:
        return unexplained();
    }
  }

  /// The server's words name a fault of form that the request has, and that --fix mends.
  [[nodiscard]] bool names_mendable_form() const {
    const std::string words = lower(text_);
    const auto says = [&words](std::string_view part) { return contains(words, part); };
    if (says("surrogate") || says("hex escape"))
      return scene_.request.readable && !json::is_portable(scene_.exchange.request);
    const auto has_no_calls = [](const HistoryEntry& entry) {
      return entry->role == Role::assistant && entry->calls.empty();
    };
    if (says("tool_calls") && says("empty array")) return std::ranges::any_of(history_, has_no_calls);
    const auto lacks_content = [](const HistoryEntry& entry) { return entry->content != Presence::present; };
    return (says("content or tool_calls") || says("missing field `content`") || says("non-empty content")) &&
           std::ranges::any_of(history_, lacks_content);
  }

  [[nodiscard]] bool was_enlarged() const {
    return std::ranges::count(scene_.exchange.repairs, trace::Repair::Kind::reasoning_restored, &trace::Repair::kind) >
           0;
  }

  [[nodiscard]] static Finding too_large_with_reasoning() {
    Finding finding =
        error(Code::context_limit, Boundary::request,
              "The server refused the request for its size, which includes reasoning that --fix restored.");
    finding.own_next = "Send the same request without --fix.";
    return finding;
  }

  [[nodiscard]] Finding by_words_alone() const {
    const auto refused = [](Code code, std::vector<Boundary> boundaries, std::string_view why) {
      return Finding{.code = code,
                     .boundaries = std::move(boundaries),
                     .summary = fmt::format("The server refused the request{}.", why)};
    };
    switch (refusal_) {
      case Refusal::reasoning_missing:
        return refused(Code::reasoning_missing, {Boundary::history}, " because a turn lacks its reasoning")
            .mendable_with(kFix);
      case Refusal::result_missing: {
        Finding finding =
            refused(Code::result_missing, {Boundary::harness, Boundary::history}, " because no result follows a call");
        finding.own_next =
            "Add the request, and the agent's events. They show whether the result is misplaced, was lost or was never "
            "made.";
        return finding;
      }
      case Refusal::result_without_call:
        return refused(Code::result_without_call, {Boundary::history}, " because a result has no call");
      case Refusal::stored_answer_unknown:
        return refused(Code::history_not_sent, {Boundary::history},
                       " because it names an earlier answer instead of replaying the turns");
      case Refusal::id_repeated:
      case Refusal::replayed_turn_malformed:
      case Refusal::replayed_arguments:
        return refused(Code::history_refused, {Boundary::history}, " for the turns that it replays");
      default:
        if (is_server_error() || refusal_ == Refusal::server_fault) return server_failure();
        Finding finding = refused(Code::request_refused, {Boundary::request, Boundary::history},
                                  ", and its words do not say for which part");
        finding.own_next = "Add the request, and the exchange before it.";
        return finding;
    }
  }

  [[nodiscard]] Finding with_changes(Finding finding) const {
    show_changes(finding, past_, scene_.request);
    return finding;
  }

  [[nodiscard]] Finding refused_turns() const {
    return with_changes(
        error(Code::history_refused, Boundary::history, "The server refused the turns that the request replays."));
  }

  [[nodiscard]] Finding server_failure() const {
    if (is_server_error()) return error(Code::server_error, Boundary::runtime, "The server failed before any output.");
    return error(Code::sound_request_refused, Boundary::runtime,
                 "The server refused the request, and no cause shows in it.");
  }

  [[nodiscard]] bool parent_explains_it() const {
    if (past_.parent == nullptr) return false;
    const auto is_unpaired = [](const Track& track) { return !track.result || !track.replayed; };
    return std::ranges::any_of(past_.parent->tracks, is_unpaired) &&
           std::ranges::any_of(follow_calls(*past_.parent), &Finding::is_error);
  }

  /// What is wrong with a turn's reasoning, from the worst case down.
  [[nodiscard]] std::string_view reasoning_fault(const Message& turn, int severity) const {
    const Reasoning& reasoning = turn.reasoning;
    const bool router_converts =
        scene_.environment.server == "openrouter" || contains(text_, "Provider returned error");
    const bool misnamed =
        reasoning.field == ReasoningField::reasoning || reasoning.field == ReasoningField::reasoning_details;
    if (severity == 0 && turn.calls.empty()) return "";
    if (reasoning.presence == Presence::absent) return "has no reasoning";
    if (reasoning.presence == Presence::null) return "has null for its reasoning";
    if (misnamed && !reasoning.under_both_names && !router_converts)
      return "has its reasoning under a name that this server does not read";
    if (severity < 2) return "";
    if (is_blank(reasoning.text) || (misnamed && !router_converts)) return "has empty reasoning";
    const bool changed = past_.parent != nullptr && &turn == past_.replay.get() &&
                         trim(past_.parent->answer.message.reasoning.text) != trim(reasoning.text);
    return changed ? "has other reasoning than the server gave" : "";
  }

  [[nodiscard]] Finding missing_reasoning() const {
    for (int severity = 0; severity < 3; ++severity) {
      for (std::size_t index = history_.size(); index-- > 0;) {
        const HistoryEntry* const entry = &history_[index];
        const std::string_view fault = (*entry)->role == Role::assistant ? reasoning_fault(**entry, severity) : "";
        if (fault.empty()) continue;
        return with_changes(
            error(Code::reasoning_missing, Boundary::history,
                  fmt::format("The server refused the request because the assistant's turn at index {} {}.",
                              entry->first_item, fault))
                .mendable_with(kFix, scene_.exchange.repairs.empty()));
      }
    }
    return error(Code::sound_request_refused, Boundary::runtime,
                 "The server asks for reasoning that every turn of the request has. Something on the way drops it.");
  }

  [[nodiscard]] std::optional<Finding> unpaired() const {
    using Kind = PairingDefect::Kind;
    const std::vector<PairingDefect> defects = pairing_defects(scene_.request);
    if (defects.empty()) return std::nullopt;
    const auto stray = std::ranges::find(defects, Kind::result_without_call, &PairingDefect::kind);
    const PairingDefect& defect = stray != defects.end() ? *stray : defects.front();
    Finding finding =
        error(Code::history_refused, Boundary::history, "The server refused the request because an id is used twice.");
    if (defect.kind == Kind::result_without_call) {
      finding = error(Code::result_without_call, Boundary::history,
                      "The server refused the request because a result has no call.");
    } else if (defect.kind == Kind::result_misplaced) {
      finding = error(Code::result_misplaced, Boundary::history,
                      "The server refused the request because a message stands between a call and its result.");
    } else if (defect.kind == Kind::result_missing) {
      finding = error(Code::result_missing, Boundary::history,
                      "The server refused the request because a call has no result.");
      if (past_.parent == nullptr && defect.entry >= past_.link.replay_begin)
        finding.boundaries = {Boundary::harness, Boundary::history};
      finding.is_consequence = follows_unfit_call();
    }
    finding.mendable_with(kFix, defect.kind != Kind::id_repeated && !scene_.request.continues_on_server);
    return finding.show("call id", defect.call_id)
        .show(fmt::format("order from index {}", history_[defect.entry].first_item),
              order_of_roles(scene_.request, defect.entry));
  }

  [[nodiscard]] bool follows_unfit_call() const {
    return past_.parent != nullptr && std::ranges::any_of(past_.parent->findings, &Finding::is_error);
  }

  [[nodiscard]] std::optional<Finding> unreadable_arguments() const {
    for (const HistoryEntry& entry : history_) {
      for (const Call& call : entry->calls) {
        const json::Document arguments(refusal_ == Refusal::replayed_arguments ? call.arguments : call.json());
        if (call.custom || arguments.root().is_object()) continue;
        Finding finding = error(
            Code::history_refused, Boundary::history,
            fmt::format("The request replays a call of {} whose arguments are not a JSON object.", named(call.name)));
        finding.is_consequence = follows_unfit_call();
        return finding.show(fmt::format("arguments at index {}", entry.first_item), call.arguments);
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding malformed() const {
    const std::optional<std::size_t> item = servers::message_index_in(text_);
    const auto first_turn =
        std::ranges::find(history_, Role::assistant, [](const HistoryEntry& entry) { return entry->role; });
    const bool in_replay =
        item ? first_turn != history_.end() && *item >= first_turn->first_item : only_history_is_new();
    if (in_replay) return refused_turns();
    return error(Code::body_malformed, Boundary::request, "The server could not read the request.");
  }

  [[nodiscard]] bool only_history_is_new() const {
    return past_.parent != nullptr && past_.parent->accepted && past_.parent->parameters == scene_.request.parameters;
  }

  /// The server's words say nothing that we know, so the request itself has to show the cause.
  [[nodiscard]] std::optional<Finding> unexplained() const {
    // A 502, 503 or 504 comes from something that never read the turns.
    if (status_ > 501) return server_failure();
    if (!scene_.request.readable)
      return error(Code::body_malformed, Boundary::request, "The request is not a JSON object.");
    if (std::optional<Finding> finding = unreadable_arguments()) return finding;
    if (parent_explains_it()) return std::nullopt;
    if (std::optional<Finding> finding = unpaired()) return finding;
    if (is_server_error()) return server_failure();
    if (scene_.request.continues_on_server) return refused_turns();
    if (!only_history_is_new()) {
      Finding finding = error(Code::request_refused, Boundary::request, "The server refused the request.");
      if (past_.parent == nullptr && past_.replay != nullptr) finding.boundaries.push_back(Boundary::history);
      return finding;
    }
    if (contains(lower(text_), "reasoning") || contains(lower(text_), "thinking")) return refused_turns();
    const std::vector<FieldChange> changes = past_.replay != nullptr
                                                 ? compare_turns(past_.parent->answer.message, *past_.replay)
                                                 : std::vector<FieldChange>();
    const auto matters = [&](const FieldChange& change) {
      return change.field != "content" || contains(text_, "content");
    };
    if (past_.replay != nullptr && std::ranges::none_of(changes, matters)) return server_failure();
    return refused_turns();
  }

  const Scene& scene_;
  const Past& past_;
  const std::vector<HistoryEntry>& history_;
  int status_;
  std::string text_;
  Refusal refusal_;
};

}  // namespace

std::optional<Finding> explain_refusal(const Scene& scene, const Past& past) { return Explanation(scene, past).run(); }

}  // namespace tooltrace::diagnosis
