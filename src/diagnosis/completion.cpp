#include "diagnosis/completion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "conversation/call_check.hpp"
#include "diagnosis/runtime.hpp"
#include "dsml/tokens.hpp"
#include "dsml/written.hpp"
#include "repair/answer_repairer.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using Damage = dsml::Departure::Kind;

constexpr std::size_t kRadius = 120;

class CompletionCheck {
 public:
  explicit CompletionCheck(const Scene& scene)
      : scene_(scene),
        message_(scene.answer.message),
        tools_(*scene.request.tools),
        has_raw_(scene.exchange.raw.has_value()),
        leaked_(dsml::read_leaked(message_.reasoning.text, message_.text, tools_)),
        written_(scene.exchange.raw
                     ? dsml::read_completion(*scene.exchange.raw, !message_.reasoning.text.empty(), tools_)
                     : leaked_) {
    if (!leaked_.empty() && leaked_.is_quotation(echoes())) {
      leaked_ = {.text = leaked_.text};
      if (!has_raw_ || (message_.calls.empty() && written_.is_quotation(echoes()))) written_ = {.text = written_.text};
    }
    report_.fitness.resize(message_.calls.size(), Fitness::unfit);
    report_.wrote_sound_invoke = std::ranges::any_of(written_.calls, &dsml::WrittenCall::is_sound);
  }

  CompletionReport run() && {
    if (check_ending()) return std::move(report_);
    if (!message_.calls.empty()) {
      check_returned_calls();
    } else if (!written_.empty()) {
      check_markup_without_call();
    } else {
      check_turn_without_markup();
    }
    return std::move(report_);
  }

  CompletionReport run_on_raw() && {
    const std::string_view raw = *scene_.exchange.raw;
    if (written_.empty()) {
      if (const std::optional<Span> call = dsml::find_foreign_call(raw.substr(0, raw.find(dsml::kEos)), tools_))
        add(error(Code::call_as_text, Boundary::model, "The model wrote a call as text, without DSML."))
            .show("raw", call->in(raw));
    } else if (tools_.empty() || is_partial()) {
      // Without these marks the text may as well be what a server left of it.
      has_raw_ = contains(raw, dsml::kThinkEnd) || contains(raw, dsml::kEos);
      check_markup_without_call();
    } else if (!check_damage() && !check_written_flaws()) {
      check_wrapper(false);
    }
    return std::move(report_);
  }

 private:
  Finding& add(Finding finding) { return report_.findings.emplace_back(std::move(finding)); }

  const dsml::RequestEchoes& echoes() { return echoes_ ? *echoes_ : echoes_.emplace(scene_.request); }

  [[nodiscard]] std::string source() const {
    if (has_raw_) return "raw";
    return written_.in_reasoning ? "reasoning" : "content";
  }

  [[nodiscard]] bool is_unfinished() const {
    const auto is_cut = [](const Call& call) { return !call.custom && json::Document(call.json()).error(); };
    if (has_raw_ || message_.calls.empty()) return written_.damage().has_value();
    return std::ranges::any_of(message_.calls, is_cut);
  }

  /// Some servers do not say that a stop string ended the completion. The raw text then ends at its first occurrence.
  [[nodiscard]] std::optional<std::string> matched_stop_string() const {
    constexpr std::size_t kRestOfToken = 32;
    if (scene_.answer.stop_string || !has_raw_) return scene_.answer.stop_string;
    const std::string_view raw = *scene_.exchange.raw;
    for (const std::string& stop : scene_.request.stop_strings) {
      const std::size_t at = raw.find(stop);
      if (at != std::string_view::npos && raw.size() - at - stop.size() <= kRestOfToken && !raw.ends_with(dsml::kEos))
        return stop;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string what_was_cut() const {
    const bool is_in_returned_call = !message_.calls.empty() && written_.calls.size() <= message_.calls.size();
    return is_in_returned_call ? "call of " + named(message_.calls.back().name) : "completion";
  }

  Finding& report_ending(Code code, std::string_view cause) {
    Finding& finding = add(error(code, Boundary::model, fmt::format("{} the {}.", cause, what_was_cut())));
    finding.is_error = scene_.request.may_call();
    std::string_view last = message_.text.empty() ? message_.reasoning.text : message_.text;
    if (!message_.calls.empty()) last = message_.calls.back().arguments;
    if (scene_.exchange.raw) last = *scene_.exchange.raw;
    return finding.show("finish reason", scene_.answer.finish_reason)
        .show("ends with", around(last, last.size(), kRadius));
  }

  bool check_output_limit() {
    const Answer& answer = scene_.answer;
    const auto limit = scene_.request.max_tokens;
    const auto tokens = answer.output_tokens ? answer.output_tokens : scene_.exchange.raw_tokens;
    // Some servers say tool_calls of a completion that the limit cut.
    if (answer.finish != Finish::length && !(limit && tokens >= limit && is_unfinished())) return false;
    if (has_raw_ && written_.is_safe_to_run() && !written_.departure({Damage::wrapper_unclosed})) return false;
    Finding& finding = report_ending(Code::output_cut, "The output limit cut");
    if (limit) finding.show("limit", counted(static_cast<std::size_t>(*limit), "token"));
    if (limit && tokens && *tokens < *limit) {
      finding.show("written", counted(static_cast<std::size_t>(*tokens), "token")).own_next =
          "The request's own limit was not reached, so the context is full or the server has a lower limit. Send the "
          "same request with a shorter history.";
    }
    return true;
  }

  bool check_stop_string() {
    const std::optional<std::string> stop = matched_stop_string();
    if (!stop) return false;
    const bool has_no_output = message_.calls.empty() && is_blank(message_.text);
    const bool lost_open_block =
        written_.departure({Damage::wrapper_unclosed}) && message_.calls.size() < written_.calls.size();
    const auto lacks_arguments = [this](const Call& call) {
      const std::optional<CallFlaw> flaw = check_call(call, tools_);
      return flaw && flaw->kind != CallFlaw::Kind::undeclared;
    };
    const bool is_last_call_unfit = !has_raw_ && !message_.calls.empty() && lacks_arguments(message_.calls.back());
    if (!is_unfinished() && !lost_open_block && !is_last_call_unfit && (!has_no_output || !written_.empty()))
      return false;
    report_ending(Code::stop_string_cut, "A stop string of the request cut").show("stop string", *stop);
    return true;
  }

  bool check_ending() {
    if (scene_.answer.finish == Finish::filtered) {
      report_ending(Code::output_filtered, "A filter ended");
      return true;
    }
    return check_output_limit() || check_stop_string();
  }

  void check_turn_without_markup() {
    if (!scene_.request.may_call()) return;
    const std::string_view seen = has_raw_ ? std::string_view(*scene_.exchange.raw) : message_.text;
    if (const std::optional<Span> call = dsml::find_foreign_call(message_.text, tools_)) {
      add(error(Code::call_as_text, Boundary::model, "The model wrote a call as text, without DSML."))
          .show("content", call->in(message_.text));
    } else if (is_blank(message_.text)) {
      const std::string_view last = has_raw_ ? seen : message_.reasoning.text;
      add(model_error(Code::empty_turn, has_raw_, "The turn has neither content nor a call."))
          .show(has_raw_ ? "raw ends" : "reasoning ends", around(last, last.size(), kRadius));
    } else if (scene_.request.forces_call()) {
      add(model_error(Code::no_call, has_raw_, "tool_choice demands a call, and the answer has none."))
          .show(source(), seen);
    } else if (scene_.answer.finish == Finish::calls) {
      add(model_error(Code::no_call, has_raw_, "The finish reason announces a call, and the answer has none."))
          .show("finish reason", scene_.answer.finish_reason)
          .show(source(), seen);
    }
  }

  void check_markup_without_call() {
    const std::string_view markup =
        Span{written_.blocks.front().span.begin, written_.blocks.back().span.end}.in(written_.text);
    if (tools_.empty()) {
      add(error(Code::tools_not_sent, Boundary::request, "The model wrote a call, but the request declares no tools."))
          .show(source(), markup);
    } else if (scene_.request.tool_choice == ToolChoice::none) {
      add(error(Code::markup_under_none, Boundary::runtime, "The model wrote a call although tool_choice is \"none\"."))
          .show(source(), markup)
          .boundaries = {Boundary::runtime, Boundary::model, Boundary::parser};
    } else if (is_partial()) {
      const std::string_view what = written_.damage() ? written_.damage()->description() : "a block has no invoke";
      add(model_error(has_raw_ ? Code::markup_broken : Code::markup_partial, has_raw_,
                      fmt::format("Only part of a call's markup is there: {}.", what)))
          .show(source(), markup);
    } else if (!check_damage() && !check_written_flaws()) {
      for (const dsml::WrittenCall& call : written_.calls) report_unparsed(call);
      check_wrapper(true);
    }
  }

  /// Markup that a server can leave behind by swallowing the rest or by stripping the DSML token.
  [[nodiscard]] bool is_partial() const {
    return std::ranges::all_of(written_.calls, [](const dsml::WrittenCall& call) {
      return call.damage && call.damage->kind == Damage::token_missing;
    });
  }

  bool check_damage() {
    const auto damaged = std::ranges::find_if(written_.calls, [](const auto& call) { return call.damage.has_value(); });
    if (damaged == written_.calls.end()) return false;
    const dsml::Departure damage = damaged->damage.value_or(dsml::Departure{});
    add(error(Code::markup_broken, Boundary::model,
              fmt::format("The call's markup is broken at byte {}: {}.", damage.span.begin, damage.description())))
        .show(source(), damaged->span.in(written_.text));
    return true;
  }

  bool check_written_flaws() {
    const auto flawed = std::ranges::find_if(written_.calls, [](const auto& call) { return call.flaw.has_value(); });
    if (flawed == written_.calls.end()) return false;
    report_written_flaw(*flawed);
    return true;
  }

  void report_written_flaw(const dsml::WrittenCall& written) {
    if (!written.flaw) return;
    const bool undeclared = written.flaw->kind == CallFlaw::Kind::undeclared;
    add(undeclared ? undeclared_tool(written.call, tools_) : invalid_arguments(written.call, *written.flaw, true))
        .show(source(), written.span.in(written_.text));
  }

  static Finding invalid_arguments(const Call& call, const CallFlaw& flaw, bool completion_seen) {
    const std::string_view how = flaw.kind == CallFlaw::Kind::not_json ? "are not JSON" : "break its schema";
    return model_error(
        Code::arguments_invalid, completion_seen,
        fmt::format("The arguments of {} {}: {}.", named(call.name), how, abridge(flaw.detail, 2 * kRadius)));
  }

  void report_unparsed(const dsml::WrittenCall& written) {
    const bool in_reasoning = written_.in_reasoning && leaked_.in_reasoning && !leaked_.empty();
    std::string_view fate = "returned no such call";
    if (!leaked_.calls.empty()) fate = in_reasoning ? "left it in the reasoning" : "returned it as text";
    const std::string_view caveat = may_be_quotation() ? " It may be a quotation." : "";
    add(error(in_reasoning ? Code::invoke_in_reasoning : Code::invoke_not_parsed, Boundary::parser,
              fmt::format("The model wrote a complete call of {}, and the server {}.{}", named(written.call.name), fate,
                          caveat)))
        .show(source(), written.span.in(written_.text))
        .show("finish reason", scene_.answer.finish_reason)
        .mendable_with(kRecoverCalls, is_recoverable());
  }

  bool may_be_quotation() {
    if (!may_be_quotation_)
      may_be_quotation_ = !leaked_.calls.empty() && (!leaked_.is_placed_as_calls() || leaked_.has_echo(echoes()));
    return *may_be_quotation_;
  }

  bool is_recoverable() {
    if (!is_recoverable_)
      is_recoverable_ = repair::would_recover(scene_.request, scene_.exchange.answer, scene_.exchange.streamed);
    return *is_recoverable_;
  }

  /// V3.2's wrapper is a misspelling only where the model is known to have been taught another.
  [[nodiscard]] bool has_other_versions_wrapper() const {
    if (written_.blocks.front().wrapper != dsml::Wrapper::function_calls) return false;
    if (const auto& prompt = scene_.exchange.prompt) return !contains(*prompt, "function_calls>");
    return contains(lower(scene_.request.model + " " + scene_.environment.model), "v4");
  }

  void check_wrapper(bool call_was_lost) {
    std::optional<dsml::Departure> departure =
        written_.departure({Damage::wrapper_missing, Damage::wrapper_misspelt, Damage::wrapper_unclosed});
    // A forced call's opening wrapper can be the end of the prompt.
    if (departure && departure->kind == Damage::wrapper_missing && scene_.request.forces_call()) return;
    if (departure && departure->kind == Damage::wrapper_unclosed && matched_stop_string()) return;
    if (has_other_versions_wrapper()) departure = {Damage::wrapper_misspelt, written_.blocks.front().span};
    if (!departure) return;
    Finding& finding = add(error(Code::wrapper_damaged, Boundary::model,
                                 fmt::format("The invoke is complete, but {}.", departure->description())));
    finding.show(source(), around(written_.text, departure->span.begin, kRadius / 2));
    finding.is_error = call_was_lost;
    finding.is_consequence = true;
  }

  bool check_item_types() {
    const auto wrong = std::ranges::find_if(message_.calls, [this](const Call& call) {
      const Tool* const tool = tools_.find(call.name, call.name_space);
      return tool != nullptr && tool->custom && !call.custom;
    });
    if (wrong == message_.calls.end() || scene_.request.protocol != Protocol::responses) return false;
    add(error(Code::arguments_altered, Boundary::parser,
              fmt::format("The custom tool {} was returned as a function call.", named(wrong->name))))
        .show("arguments", wrong->arguments);
    return true;
  }

  void check_returned_calls() {
    if (check_item_types()) return;
    // With a forced call some servers sample plain JSON, and the completion then has no markup to compare with.
    if (has_raw_ && !written_.calls.empty()) {
      if (check_damage()) return;
      compare_with_written();
    } else {
      for (std::size_t index = 0; index < message_.calls.size(); ++index) check_alone(index);
      check_leak_beside_calls();
    }
    if (std::ranges::any_of(report_.findings, &Finding::is_error)) return;
    if (!leaked_.empty()) {
      add(warning(Code::stray_markup, Boundary::parser, "Markup was left beside a call that did arrive."))
          .show(leaked_.in_reasoning ? "reasoning" : "content", leaked_.blocks.front().span.in(leaked_.text));
    }
    if (has_raw_ && !written_.empty()) check_wrapper(false);
    check_finish_reason();
    if (scene_.answer.has_empty_delta_fields) {
      add(warning(Code::empty_delta_fields, Boundary::parser, "Later deltas of a call repeat its id or name as empty."))
          .show("call", message_.calls[0].name)
          .mendable_with(kFix);
    }
  }

  void check_alone(std::size_t index) {
    const Call& call = message_.calls[index];
    const std::optional<CallFlaw> flaw = check_call(call, tools_);
    if (!flaw) {
      report_.fitness[index] = Fitness::sound;
    } else if (call.name.empty()) {
      add(model_error(Code::markup_partial, false, "The server returned a call that has no name."))
          .show("arguments", call.arguments);
    } else if (flaw->kind == CallFlaw::Kind::undeclared) {
      report_.fitness[index] = Fitness::undeclared;
    } else {
      add(invalid_arguments(call, *flaw, has_raw_)).show("arguments", call.arguments);
    }
  }

  /// One of several calls can leak while the others arrive. A draft or a copy in the reasoning is no such loss.
  void check_leak_beside_calls() {
    if (leaked_.in_reasoning || has_raw_) return;
    for (const dsml::WrittenCall& written : leaked_.calls) {
      const Hash meaning = meaning_of(written.call);
      const auto is_twin = [meaning](const Call& call) { return meaning_of(call) == meaning; };
      if (written.is_sound() && std::ranges::none_of(message_.calls, is_twin)) report_unparsed(written);
    }
  }

  void compare_with_written() {
    std::vector<Call> invokes;
    invokes.reserve(written_.calls.size());
    for (const dsml::WrittenCall& written : written_.calls) invokes.push_back(written.call);
    const std::vector<std::optional<std::size_t>> partners = pair_calls(invokes, message_.calls);
    std::vector<bool> explained(message_.calls.size());
    for (std::size_t index = 0; index < partners.size(); ++index) {
      const dsml::WrittenCall& written = written_.calls[index];
      if (const std::optional<std::size_t> partner = partners[index]) {
        explained[*partner] = true;
        report_.fitness[*partner] = compare(written, message_.calls[*partner]);
      } else if (!scene_.request.allows_parallel_calls ||
                 !is_among(scene_.request.only_tools(), tools_.find(written.call.name))) {
        continue;  // The request asked for it to be left out.
      } else if (written.flaw) {
        report_written_flaw(written);
      } else {
        report_unparsed(written);
      }
    }
    for (std::size_t index = 0; index < explained.size(); ++index) {
      if (explained[index]) continue;
      add(error(Code::call_invented, Boundary::parser,
                fmt::format("The model wrote {}, and the server returned {}.", counted(invokes.size(), "call"),
                            explained.size())))
          .show("extra call", message_.calls[index].name + " " + message_.calls[index].arguments);
    }
  }

  Fitness compare(const dsml::WrittenCall& written, const Call& returned) {
    const std::optional<CallFlaw> flaw = check_call(returned, tools_);
    if (written.flaw && !flaw) {
      add(warning(Code::call_mended, Boundary::model,
                  fmt::format("The server mended the call of {}: {}.", named(returned.name), written.flaw->detail)))
          .contrast("raw", written.call.arguments, "returned", returned.arguments);
      return Fitness::sound;
    }
    if (written.flaw) {
      if (written.flaw->kind == CallFlaw::Kind::undeclared) return Fitness::undeclared;
      report_written_flaw(written);
      return Fitness::unfit;
    }
    if (written.call.name != returned.name &&
        tools_.find(returned.name, returned.name_space) != tools_.find(written.call.name)) {
      add(error(Code::arguments_altered, Boundary::parser,
                "The server returned a call under another name than the model wrote."))
          .contrast("raw", written.call.name, "returned", returned.name);
      return Fitness::unfit;
    }
    const std::optional<ArgumentChange> change = compare_arguments(written.call.json(), returned.json());
    if (!change || written.call.custom || (written.ambiguous && !flaw)) return Fitness::sound;
    const std::string what = change->key.empty() ? "arguments" : "argument " + named(change->key);
    Finding& finding = add(error(Code::arguments_altered, Boundary::parser,
                                 fmt::format("The server altered the {} of {}.", what, named(returned.name))));
    if (flaw) {
      finding.contrast("raw", written.call.arguments, "returned", returned.arguments);
    } else {
      finding.contrast("raw", change->before, "returned", change->after);
    }
    return Fitness::unfit;
  }

  void check_finish_reason() {
    const Answer& answer = scene_.answer;
    if (answer.finish == Finish::calls || scene_.request.protocol == Protocol::responses) return;
    if (answer.finish == Finish::natural && scene_.request.tool_choice == ToolChoice::named) return;
    add(warning(Code::odd_finish_reason, Boundary::parser,
                fmt::format("The call came with the finish reason {}.", named(answer.finish_reason))))
        .show("finish reason", answer.finish_reason)
        .mendable_with(kFix, answer.ended_normally());
  }

  const Scene& scene_;
  const Message& message_;
  const Toolset& tools_;
  bool has_raw_;
  dsml::Written leaked_;
  /// From the raw completion, or else what leaked.
  dsml::Written written_;
  std::optional<dsml::RequestEchoes> echoes_;
  std::optional<bool> is_recoverable_;
  std::optional<bool> may_be_quotation_;
  CompletionReport report_;
};

}  // namespace

CompletionReport check_completion(const Scene& scene) { return CompletionCheck(scene).run(); }

CompletionReport check_raw_alone(const Scene& scene) { return CompletionCheck(scene).run_on_raw(); }

Findings check_generation(const Scene& scene) {
  Findings findings = scene.answer.is_complete() ? check_completion(scene).findings : Findings();
  if (std::optional<Finding> lost = check_prompt(scene)) findings.insert(findings.begin(), std::move(*lost));
  return findings;
}

Finding expected_call_missing(const Scene& scene) {
  if (!scene.request.may_call()) {
    return error(Code::tools_not_sent, Boundary::request,
                 "A call was expected, but no request offers the model a tool.")
        .show("tools", scene.request.tools->empty() ? "none declared" : "tool_choice is \"none\"");
  }
  const std::optional<std::string>& raw = scene.exchange.raw;
  return model_error(Code::no_call, raw.has_value(), "A call was expected, and the answer is prose.")
      .show(raw ? "raw" : "content", raw ? *raw : scene.answer.message.text);
}

Finding undeclared_tool(const Call& call, const Toolset& tools) {
  std::string names;
  for (const Tool& tool : tools.all()) names.append(names.empty() ? "" : ", ").append(tool.name);
  const std::string summary = fmt::format("The model called {}, which the request does not declare.", named(call.name));
  return (tools.empty() ? error(Code::tools_not_sent, Boundary::request, summary)
                        : error(Code::tool_undeclared, Boundary::model, summary))
      .show("declared", names);
}

}  // namespace tooltrace::diagnosis
