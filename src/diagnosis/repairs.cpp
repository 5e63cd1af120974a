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

}  // namespace

void account_for_repairs(const trace::Exchange& exchange, Findings& findings) {
  if (!exchange.dropped.empty()) {
    findings.push_back(warning(Code::hints_dropped, Boundary::request,
                               "--native left out parts of the request that a plain completion cannot carry.")
                           .show("left out", fmt::format("{}", fmt::join(exchange.dropped, ", "))));
  }
  for (const trace::Repair& repair : exchange.repairs) {
    if (repair.kind == Kind::null_delta_fields) continue;
    if (repair.kind == Kind::tokens_made_plain || repair.kind == Kind::tokens_escaped) {
      findings.push_back(spelt_tokens(repair));
      continue;
    }
    const auto* const account = std::ranges::find(kAccounts, repair.kind, &Account::kind);
    if (account == kAccounts.end()) {
      // The flag is on already, and the miss says more than that the reasoning was dropped.
      const bool restored_some =
          std::ranges::count(exchange.repairs, Kind::reasoning_restored, &trace::Repair::kind) > 0;
      std::erase_if(findings, [&](const Finding& finding) {
        return finding.code == Code::reasoning_dropped && !finding.repaired && !restored_some;
      });
      findings.push_back(unrestored(repair));
      continue;
    }
    const bool is_of_request = account->boundary != Boundary::parser;
    // A request that was refused in spite of its repair keeps its error.
    const auto is_dealt_with = [&](const Finding& finding) {
      return std::ranges::count(account->codes, finding.code) > 0 && !(is_of_request && finding.is_error);
    };
    if (std::ranges::none_of(findings, is_dealt_with)) {
      Finding& added =
          findings.emplace_back(warning(account->codes[0], account->boundary, std::string(account->fault)));
      if (is_of_request) {
        added.contrast("client sent", exchange.request, "forwarded", exchange.forwarded_request.value_or(""));
      } else {
        added.contrast("server sent", exchange.answer, "delivered", exchange.delivered.value_or(""));
      }
    }
    for (Finding& finding : findings) {
      if (!is_dealt_with(finding)) continue;
      finding.is_error = false;
      finding.repaired = true;
      finding.mended_by = {};
      finding.summary += fmt::format(" The gateway {} {}.", account->remedy, counted(repair.count, account->noun));
    }
  }
}

}  // namespace tooltrace::diagnosis
