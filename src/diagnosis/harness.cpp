#include "diagnosis/harness.hpp"

#include <fmt/core.h>

#include "agents/refusal_text.hpp"
#include "conversation/call_check.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using trace::ClientEvent;
using Event = ClientEvent::Kind;

const ClientEvent* first(const Track& track, Event kind) {
  const auto found = std::ranges::find(track.events, kind, &ClientEvent::kind);
  return found == track.events.end() ? nullptr : &*found;
}

/// What the agent told the model, or would have.
std::optional<std::string_view> result_text(const Track& track) {
  if (track.result) return track.result->text;
  const ClientEvent* result = first(track, Event::result);
  return result == nullptr ? std::nullopt : std::optional<std::string_view>(result->detail);
}

struct Rejection {
  agents::Refusal kind;
  std::string_view words;
};

std::optional<Rejection> refusal_of(const Track& track) {
  const std::string_view result = result_text(track).value_or("");
  // A denial can be followed by an approval, and a tool's own output can look like a refusal.
  const bool dispatched = track.count(Event::dispatched) > 0;
  for (const ClientEvent& event : track.events) {
    const std::string_view words = event.detail.empty() ? result : event.detail;
    if (event.kind == Event::schema_rejected) return Rejection{agents::Refusal::bad_arguments, words};
    if (event.kind == Event::permission_denied) return Rejection{agents::Refusal::permission, words};
  }
  const std::optional<agents::Refusal> kind = dispatched || result.empty() ? std::nullopt : agents::refusal_in(result);
  return kind ? std::optional(Rejection{*kind, result}) : std::nullopt;
}

class CallCheck {
 public:
  CallCheck(const Turn& turn, std::size_t index)
      : turn_(turn), call_(turn.answer.message.calls[index]), track_(turn.tracks[index]) {}

  [[nodiscard]] std::optional<Finding> run() const {
    if (track_.fitness == Fitness::unfit) return std::nullopt;
    if (track_.fitness == Fitness::undeclared) return check_undeclared();
    const std::optional<Rejection> refusal = refusal_of(track_);
    if (std::optional<Finding> altered = check_events(refusal.has_value())) return altered;
    if (refusal) return refused(*refusal);
    if (const std::size_t times = track_.count(Event::dispatched); times > 1) {
      return error(Code::dispatched_twice, Boundary::harness,
                   fmt::format("The agent ran {} {} times.", subject(), times))
          .show("call id", call_.id);
    }
    if (!turn_.sequel) return check_without_sequel();
    if (turn_.sequel->refers_to_turn && track_.result) return std::nullopt;
    std::optional<Finding> finding = track_.result ? check_replay() : missing_result(*turn_.sequel);
    if (finding && finding->boundary() != Boundary::harness) finding->exchange = turn_.sequel->exchange;
    if (finding && finding->is_error && !turn_.sequel->complaint.empty())
      finding->show("server", turn_.sequel->complaint);
    return finding;
  }

 private:
  [[nodiscard]] std::string subject() const { return "the call of " + named(call_.name); }

  [[nodiscard]] bool is_tools_own_output(const ToolResult& result) const {
    const std::string_view text = trim(result.text);
    const bool names_tool = agents::may_refuse(text, call_.name);
    return !result.is_error && !text.empty() && text != "null" && !agents::reads_like_error(text) && !names_tool;
  }

  [[nodiscard]] std::optional<Finding> check_undeclared() const {
    const std::optional<std::string_view> result = result_text(track_);
    const bool ran = track_.count(Event::dispatched) > 0 || (track_.result && is_tools_own_output(*track_.result));
    Finding finding = undeclared_tool(call_, *turn_.tools);
    if (result) finding.show("result", *result);
    if (!ran) return finding;
    if (turn_.sequel && !track_.result) return missing_result(*turn_.sequel);
    finding.is_error = false;
    finding.summary += " The agent ran it all the same.";
    return finding;
  }

  /// How `name` and `arguments`, someone's copy of the call, differ from it in more than tidying.
  [[nodiscard]] std::optional<Finding> difference(Finding finding, const std::string& label, std::string_view name,
                                                  std::string_view arguments) const {
    if (name != call_.name && name != qualified_name(call_.name_space, call_.name)) {
      finding.summary += " The tool has another name.";
      return finding
          .mendable_with(kFix,
                         name.empty() && (turn_.answer.has_empty_delta_fields || turn_.answer.has_null_delta_fields))
          .contrast("returned name", call_.name, label + " name", name);
    }
    const std::optional<ArgumentChange> change = compare_arguments(call_.json(), arguments.empty() ? "{}" : arguments);
    if (!change) return std::nullopt;
    finding.is_error = !change->cosmetic;
    if (is_wrapped_twice({.name = call_.name, .arguments = std::string(arguments)}, *turn_.tools))
      finding.summary += " Its arguments are wrapped twice.";
    return finding.contrast("returned", call_.arguments, label, arguments);
  }

  [[nodiscard]] Finding altered() const {
    return error(Code::call_altered, Boundary::harness, fmt::format("The agent altered {}.", subject()));
  }

  [[nodiscard]] std::optional<Finding> check_events(bool was_refused) const {
    for (const ClientEvent& event : track_.events) {
      if (event.kind != Event::received && event.kind != Event::dispatched) continue;
      std::optional<Finding> finding = difference(altered(), event.kind == Event::received ? "received" : "dispatched",
                                                  event.name.value_or(call_.name),
                                                  event.arguments ? std::string_view(*event.arguments) : call_.json());
      if (finding && (finding->is_error || was_refused)) {
        finding->is_error = true;
        return finding;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding refused(const Rejection& refusal) const {
    if (refusal.kind == agents::Refusal::permission) {
      return error(Code::permission_denied, Boundary::harness,
                   fmt::format("The agent denied permission for {}. That may have been meant.", subject()))
          .show("agent", refusal.words);
    }
    if (track_.replayed) {
      std::optional<Finding> finding =
          difference(altered(), "replayed", track_.replayed->name, track_.replayed->arguments);
      if (finding && finding->is_error) return finding->show("agent", refusal.words);
    }
    return error(Code::call_refused, Boundary::harness,
                 fmt::format("The agent rejected {}, which is sound.", subject()))
        .show("arguments", call_.arguments)
        .show("agent", refusal.words);
  }

  [[nodiscard]] Finding dropped(std::string_view how) const {
    if (turn_.ignored_stream_flag) {
      return error(Code::not_streamed, Boundary::runtime,
                   fmt::format("The request asked for a stream, and {} came in one JSON body.", subject()))
          .show("agent", how);
    }
    Finding finding =
        error(Code::call_dropped, Boundary::harness, fmt::format("The agent got {} and {}.", subject(), how));
    const bool ended_oddly = std::ranges::count(turn_.findings, Code::odd_finish_reason, &Finding::code) > 0;
    finding.mendable_with(kFix, ended_oddly && turn_.answer.finish == Finish::natural);
    return finding.show("call", fmt::format("{} {}", call_.id, call_.arguments))
        .show("finish reason", turn_.answer.finish_reason);
  }

  [[nodiscard]] std::optional<Finding> check_without_sequel() const {
    if (turn_.repeated_in && track_.count(Event::dispatched) > 0) {
      Finding finding = missing_result({.order = "the same request again"});
      finding.exchange = *turn_.repeated_in;
      return finding;
    }
    if (!turn_.agent_stopped || std::ranges::any_of(turn_.findings, &Finding::is_error)) return std::nullopt;
    if (turn_.times_made_before + 1 >= kRepeatLimit) return call_repeated(call_);
    const std::optional<std::string_view> result = result_text(track_);
    if (track_.count(Event::dispatched) == 0 && (!result || agents::reads_like_error(*result)))
      return dropped("stopped with no sign of running it");
    return warning(Code::result_not_sent, Boundary::harness, fmt::format("The agent stopped after {}.", subject()))
        .show("call id", call_.id);
  }

  [[nodiscard]] std::optional<Finding> check_replay() const {
    if (!track_.replayed) {
      return error(Code::result_without_call, Boundary::history,
                   fmt::format("The next request has the result of {}, but not the call.", subject()))
          .show("call id", call_.id);
    }
    const Call& replayed = *track_.replayed;
    if (replayed.name != call_.name || replayed.arguments != call_.arguments) {
      const bool with_complaint = track_.count(Event::dispatched) == 0 && track_.result &&
                                  (track_.result->is_error || agents::reads_like_error(track_.result->text));
      const Finding changed = error(Code::replay_altered, Boundary::history,
                                    fmt::format("The next request carries {} changed.", subject()));
      std::optional<Finding> finding = difference(changed, "replayed", replayed.name, replayed.arguments);
      if (finding && finding->is_error && with_complaint) {
        return difference(altered(), "replayed", replayed.name, replayed.arguments);
      }
      if (finding) return finding;
    }
    if (call_.has_id(replayed.id) || call_.id.empty()) return std::nullopt;
    return warning(Code::ids_rewritten, Boundary::history, fmt::format("The client gave {} a new id.", subject()))
        .contrast("returned", call_.id, "replayed", replayed.id);
  }

  [[nodiscard]] bool user_text_is_result(const Sequel& sequel) const {
    constexpr std::size_t kOpeningBytes = 40;
    const std::string_view known = trim(result_text(track_).value_or("")).substr(0, kOpeningBytes);
    return (!known.empty() && contains(sequel.user_text, known)) ||
           (is_distinctive_id(call_.id) && contains(sequel.user_text, call_.id));
  }

  [[nodiscard]] Finding missing_result(const Sequel& sequel) const {
    const std::string_view lacks = track_.replayed ? "its result" : "the call and its result";
    if (sequel.stray_result_id && !call_.streamed_id.empty() && call_.has_id(*sequel.stray_result_id)) {
      return error(Code::id_changed, Boundary::parser,
                   fmt::format("The server gave {} two ids, and its result went back under the other one.", subject()))
          .contrast("streamed id", call_.streamed_id, "final id", call_.id);
    }
    if (sequel.stray_result_id) {
      return error(Code::result_without_call, Boundary::history,
                   fmt::format("The result of {} has another id.", subject()))
          .contrast("call id", track_.replayed ? track_.replayed->id : call_.id, "result id", *sequel.stray_result_id);
    }
    if (user_text_is_result(sequel)) {
      return error(Code::result_as_user, Boundary::history,
                   fmt::format("The result of {} went back as a user message.", subject()))
          .show("order", sequel.order)
          .show("user", sequel.user_text);
    }
    const bool ran = track_.count(Event::dispatched) > 0;
    const bool others_ran =
        std::ranges::any_of(turn_.tracks, [](const Track& other) { return other.count(Event::dispatched) > 0; });
    const bool passed_over = track_.events.empty() ? turn_.watched : others_ran && track_.count(Event::result) == 0;
    if (!ran && (passed_over || turn_.ignored_stream_flag)) return dropped("went on without running it");
    Finding finding = error(Code::result_missing, Boundary::history,
                            fmt::format("The agent ran {}, and the next request lacks {}.", subject(), lacks));
    if (!ran) {
      finding.summary = fmt::format(
          "The server returned {}, and the next request lacks {}. Nothing shows whether it ran.", subject(), lacks);
      finding.boundaries = {Boundary::harness, Boundary::history};
      finding.own_next = "Capture the agent's events. They show whether it ran this call.";
    }
    finding.show("call id", call_.id).show("order", sequel.order);
    if (!sequel.user_text.empty()) finding.show("user", sequel.user_text);
    return finding;
  }

  const Turn& turn_;
  const Call& call_;
  const Track& track_;
};

}  // namespace

Findings follow_calls(const Turn& turn) {
  Findings findings;
  for (std::size_t index = 0; index < turn.tracks.size(); ++index) {
    std::optional<Finding> finding = CallCheck(turn, index).run();
    if (!finding) continue;
    if (finding->exchange == 0) finding->exchange = turn.exchange;
    finding->conversation = turn.conversation;
    findings.push_back(std::move(*finding));
  }
  return findings;
}

bool was_run(const Track& track) { return track.count(Event::dispatched) > 0 || (track.result && !refusal_of(track)); }

Finding call_repeated(const Call& call) {
  return error(Code::call_repeated, Boundary::model,
               fmt::format("The model called {} {} times running, and the result did not change.", named(call.name),
                           kRepeatLimit))
      .show("arguments", call.arguments);
}

}  // namespace tooltrace::diagnosis
