#include "diagnosis/repairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using Kind = trace::Repair::Kind;

struct Account {
  Kind kind;
  Boundary boundary;
  /// The first is reported if none of them was found.
  std::array<Code, 3> codes;
  std::string_view noun;
  std::string_view fault;
  std::string_view remedy;
};

constexpr std::array<Code, 3> only(Code code) { return {code, code, code}; }

constexpr auto kAccounts = std::to_array<Account>({
    {Kind::reasoning_restored, Boundary::history, only(Code::reasoning_dropped), "turn",
     "The client did not send reasoning back.", "restored it in"},
    {Kind::reasoning_converted, Boundary::history, only(Code::reasoning_renamed), "turn",
     "The client's reasoning was not in the one field that this server reads.", "moved it in"},
    {Kind::schema_completed, Boundary::request, only(Code::schema_incomplete), "tool",
     "A tool's schema lacks its root type or its list of required keys.", "completed"},
    {Kind::results_reordered, Boundary::history, only(Code::result_misplaced), "message",
     "A message stood between a call and its result.", "moved"},
    {Kind::characters_replaced, Boundary::history, only(Code::history_refused), "character",
     "The server refuses this history, in which a text is cut inside a character.", "replaced"},
    {Kind::empty_calls_removed, Boundary::history, only(Code::history_refused), "list",
     "The server refuses this history, in which a turn has an empty list of calls.", "removed"},
    {Kind::content_added, Boundary::history, only(Code::history_refused), "message",
     "The server refuses this history, in which a message lacks its content.", "filled it in for"},
    {Kind::calls_joined, Boundary::history, only(Code::result_misplaced), "turn",
     "The server refuses this history, in which an assistant's item stands among the calls and results of a turn.",
     "put the calls together in"},
    {Kind::result_quoted, Boundary::history, only(Code::result_without_call), "result",
     "The server refuses this history, in which a result has no call.", "made labelled text of"},
    {Kind::result_marked_missing, Boundary::history, only(Code::result_missing), "call",
     "The server refuses this history, in which a call has no result.", "said that the result is missing for"},
    {Kind::empty_delta_fields, Boundary::parser, only(Code::empty_delta_fields), "event",
     "Later deltas of a call repeat its id or name as empty.", "took them out of"},
    {Kind::finish_reason, Boundary::parser, only(Code::odd_finish_reason), "finish reason",
     "A sound call came with another finish reason.", "corrected"},
    {Kind::calls_recovered,
     Boundary::parser,
     {Code::invoke_not_parsed, Code::invoke_in_reasoning, Code::wrapper_damaged},
     "call",
     "The server left a complete invoke in its text.",
     "recovered"},
});

Finding unrestored(const trace::Repair& repair) {
  return warning(
             Code::reasoning_unknown, Boundary::history,
             fmt::format("The client sent {} without reasoning, and the gateway knows of none that is surely its own.",
                         counted(repair.count, "turn")))
      .show("turns", std::to_string(repair.count));
}

Finding spelt_tokens(const trace::Repair& repair) {
  return warning(
             Code::special_tokens_in_text, Boundary::request,
             repair.kind == Kind::tokens_made_plain
                 ? "The request's text spells special tokens. The model got them as ordinary text."
                 : "The request's text spells special tokens, and the server takes no token ids. The model got each "
                   "with a backslash inside it.")
      .show("tokens", std::to_string(repair.count));
}

bool has_kind(const std::vector<trace::Repair>& repairs, Kind kind) {
  return std::ranges::count(repairs, kind, &trace::Repair::kind) > 0;
}

void account_for_withdrawal(const trace::Exchange& exchange, Findings& findings) {
  const bool is_too_large = std::ranges::count(findings, Code::context_limit, &Finding::code) > 0;
  const bool is_for_size = exchange.withdrawn_for_size && !is_too_large;
  Finding finding = warning(Code::repair_withdrawn, Boundary::history,
                            "The server refused a request with the gateway's repairs, so this one went without some.");
  if (is_for_size) {
    finding.summary =
        "The reasoning that the gateway restored made a request too large for the server, so this one went with less.";
    finding.own_next = "Give the server a larger context, if the model is to see that reasoning.";
  } else if (!exchange.was_accepted()) {
    finding.summary = "The request was refused without the gateway's repairs too.";
    finding.own_next = "Follow the finding about that refusal.";
  }
  for (const trace::Repair& repair : exchange.withdrawn)
    finding.show("left out", fmt::format("{} × {}", repair.name(), repair.count));
  if (!exchange.first_refusal.empty()) finding.show("server", exchange.first_refusal);
  findings.push_back(std::move(finding));
}

/// The flag is on already, and the miss says more than that the reasoning was dropped.
void account_for_miss(const trace::Exchange& exchange, const trace::Repair& repair, Findings& findings) {
  // Reasoning that was withdrawn is known, though its turn gets the empty form.
  if (has_kind(exchange.withdrawn, Kind::reasoning_restored)) return;
  if (!has_kind(exchange.repairs, Kind::reasoning_restored)) {
    std::erase_if(findings,
                  [](const Finding& finding) { return finding.code == Code::reasoning_dropped && !finding.repaired; });
  }
  findings.push_back(unrestored(repair));
}

void account_for_repair(const trace::Exchange& exchange, const trace::Repair& repair, const Account& account,
                        Findings& findings) {
  const bool is_of_request = account.boundary != Boundary::parser;
  const bool is_partial = has_kind(exchange.withdrawn, repair.kind);
  const bool is_mend = repair.kind >= Kind::characters_replaced && repair.kind <= Kind::result_marked_missing;
  // A mend that did not help shows no fault.
  if (is_mend && !exchange.was_accepted()) return;
  // A request that was refused in spite of its repair keeps its error, and so does a call whose result was lost.
  const bool keeps_errors = is_of_request && repair.kind != Kind::result_quoted;
  const auto is_dealt_with = [&](const Finding& finding) {
    return std::ranges::count(account.codes, finding.code) > 0 && !(keeps_errors && finding.is_error) &&
           !(is_mend && finding.repaired);
  };
  if (is_partial || std::ranges::none_of(findings, is_dealt_with)) {
    Finding& added = findings.emplace_back(warning(account.codes[0], account.boundary, std::string(account.fault)));
    if (is_of_request) {
      added.contrast("client sent", exchange.request, "forwarded", exchange.forwarded_request.value_or(""));
    } else {
      added.contrast("server sent", exchange.answer, "delivered", exchange.delivered.value_or(""));
    }
    if (is_mend && !exchange.first_refusal.empty()) added.show("server", exchange.first_refusal);
  }
  for (Finding& finding : findings) {
    if (is_mend && finding.code == account.codes[0]) finding.mended_by = {};
    if (!is_dealt_with(finding) || (is_partial && &finding != &findings.back())) continue;
    finding.is_error = false;
    finding.repaired = true;
    finding.mended_by = {};
    finding.summary += fmt::format(" The gateway {} {}.", account.remedy, counted(repair.count, account.noun));
  }
}

}  // namespace

void account_for_repairs(const trace::Exchange& exchange, Findings& findings) {
  if (!exchange.dropped.empty()) {
    findings.push_back(warning(Code::hints_dropped, Boundary::request,
                               "--native left out parts of the request that a plain completion cannot carry.")
                           .show("left out", fmt::format("{}", fmt::join(exchange.dropped, ", "))));
  }
  for (const trace::Repair& repair : exchange.repairs) {
    if (repair.kind == Kind::tokens_made_plain || repair.kind == Kind::tokens_escaped)
      findings.push_back(spelt_tokens(repair));
    if (repair.kind == Kind::reasoning_unknown) account_for_miss(exchange, repair, findings);
    const auto* const account = std::ranges::find(kAccounts, repair.kind, &Account::kind);
    if (account != kAccounts.end()) account_for_repair(exchange, repair, *account, findings);
  }
  if (exchange.withdrawn.empty() && exchange.first_refusal.empty()) return;
  // The flag is on, and has done what it can.
  for (Finding& finding : findings) {
    if (finding.mended_by == kFix) finding.mended_by = {};
  }
  if (!exchange.withdrawn.empty()) account_for_withdrawal(exchange, findings);
}

}  // namespace tooltrace::diagnosis
