// The rows of the probe's checklist.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conversation/pairing.hpp"
#include "experiment/probe.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

using diagnosis::Code;
using json::Value;

struct Column {
  const Probed& own;
  /// Null if this is the only server.
  const Probed* other;
  /// Its entry in the baseline, which is absent if that has no such column.
  Value earlier;
  bool has_baseline;
  const std::filesystem::path& folder;

  [[nodiscard]] const Message& turn() const { return own.first().answer.message; }
};

Check without_sample(const Column& column) {
  return Check::fail(column.turn().calls.empty() || !column.own.first().is_healthy()
                         ? "the first answer has no sound call to make a sample of"
                         : "the first answer has no reasoning to make a sample of");
}

Check recorded(const Column& column) {
  const Probed& own = column.own;
  const auto or_untold = [](const std::string& text) { return text.empty() ? "not told" : text; };
  std::string parser = own.parser;
  if (const std::string flags = own.environment.member("launch_flags");
      parser.empty() && contains(flags, "tool-call-parser")) {
    const std::string_view rest = std::string_view(flags).substr(flags.find("tool-call-parser"));
    parser = rest.substr(0, rest.find(" --"));
  }
  const std::string facts = fmt::format(
      "model {}, version {}, parser {}, {}", own.manner.model, or_untold(own.identity.version), or_untold(parser),
      counted(own.first().exchange.request_headers.size() + own.first().exchange.response_headers.size(), "header"));
  if (!own.first().answer.is_complete())
    return Check::fail(fmt::format("the first request got {}; {}", own.first().status_and_error(), facts));
  return column.turn().reasoning.text.empty()
             ? Check::fail(fmt::format("no reasoning came with {}; {}", own.thinking_switch, facts))
             : Check::pass(fmt::format("thinking is on by {}; {}", own.thinking_switch, facts));
}

Check same_input(const Column& column) {
  const Trial& first = column.own.first();
  if (const std::optional<std::string>& prompt = first.exchange.prompt) {
    if (!contains(*prompt, fmt::format("{}\"", kNoteTool)))
      return Check::fail("the tool was sent, and the rendered prompt lacks it");
    if (!contains(*prompt, tasks()[0].arguments))
      return Check::fail("the input was sent, and the rendered prompt lacks it");
  }
  const auto digest_of = [](const Trial& trial) {
    return mix(hash(trial.request.tools->text()), trial.request.whole.context);
  };
  if (column.other != nullptr && digest_of(first) != digest_of(column.other->first()))
    return Check::fail("the two first requests differ");
  return Check::pass(
      fmt::format("digest {:08x}{}", digest_of(first) >> 32U,
                  first.exchange.prompt ? ", and both are in the rendered prompt" : " of what was sent"));
}

Check first_answer(const Column& column) {
  const Trial& first = column.own.first();
  if (!first.is_healthy() || column.turn().calls.empty()) return Check::fail(column.own.loops[0].outcome());
  if (first.answer_id.empty() || first.answer.finish_reason.empty())
    return Check::fail(first.answer_id.empty() ? "the answer has no id" : "the answer has no finish reason");
  return Check::pass(fmt::format("{}, finish {}, id {}, conversation {}", counted(column.turn().calls.size(), "call"),
                                 first.answer.finish_reason, abridge(first.answer_id, 20),
                                 first.conversation.value_or(0)));
}

/// The samples are read back, since it is the files that a later check sends.
std::optional<Message> frozen_turn(const Column& column, std::string Pair::* sample) {
  for (const Pair& pair : read_frozen(column.folder).pairs) {
    if (pair.base_url == column.own.base_url && pair.*sample == (*column.own.pair).*sample)
      return *protocol::read_request(pair.protocol, pair.*sample).history.at(1);
  }
  return std::nullopt;
}

Check failing_sample(const Column& column) {
  if (!column.own.pair) return without_sample(column);
  const std::optional<Message> turn = frozen_turn(column, &Pair::failing);
  return turn && turn->reasoning.presence == Presence::absent ? Check::pass("failing.json, with no reasoning field")
                                                              : Check::fail("failing.json is not what was sent");
}

Check passing_sample(const Column& column) {
  if (!column.own.pair) return without_sample(column);
  const std::optional<Message> turn = frozen_turn(column, &Pair::passing);
  if (!turn || turn->reasoning.text != column.turn().reasoning.text ||
      turn->fingerprint.content != column.turn().fingerprint.content)
    return Check::fail("passing.json does not have the turn as it was returned");
  return Check::pass(fmt::format("passing.json, with {} of {}", counted(turn->reasoning.text.size(), "byte"),
                                 name_of(turn->reasoning.field)));
}

Check reasoning_fields(const Column& column) {
  if (!column.own.pair) return without_sample(column);
  const Reasoning& emitted = column.turn().reasoning;
  Check check = Check::unknown(fmt::format("emits {}", emitted.under_both_names ? "both" : name_of(emitted.field)));
  for (const FieldTest& test : column.own.fields) {
    if (!test.is_read) {
      check.detail += fmt::format("; nothing shows whether it reads {}", name_of(test.field));
      continue;
    }
    check.detail +=
        fmt::format("; {} {} ({})", *test.is_read ? "reads" : "ignores", name_of(test.field), test.evidence);
    if (test.field == emitted.field) check.status = *test.is_read ? Status::passed : Status::failed;
  }
  return check;
}

Check call_ids(const Column& column) {
  std::size_t pairs = 0;
  for (const LoopRun& loop : column.own.loops) {
    std::set<std::string> ids;
    for (const Trial& trial : loop.trials) {
      if (trial.has(Code::result_without_call) || trial.has(Code::result_missing))
        return Check::fail(fmt::format("{}: {}", loop.task->name, trial.status_and_error()));
      for (const Call& call : trial.answer.message.calls) {
        if (call.id.empty()) return Check::fail(fmt::format("{}: a call has no id", loop.task->name));
        if (!ids.insert(call.id).second)
          return Check::fail(fmt::format("{}: two calls have the id {}", loop.task->name, abridge(call.id, 40)));
      }
      if (&trial != &loop.trials.front() && trial.exchange.was_accepted())
        pairs += trial.request.history.back()->results.empty() ? 0 : 1;
    }
  }
  return pairs == 0
             ? Check::unknown("no result was accepted")
             : Check::pass(fmt::format("all differ, and {} with results were accepted", counted(pairs, "request")));
}

std::string name_of(const LoopRun& loop) {
  return fmt::format("{}{}", loop.task->name, loop.variation.stream == true ? " streamed" : "");
}

Check loops(const Column& column) {
  std::vector<std::string> failed;
  std::string first_outcome;
  for (const LoopRun& loop : column.own.loops) {
    if (loop.works()) continue;
    if (failed.empty())
      first_outcome = fmt::format("{} (conversation {}): {}", name_of(loop), loop.trials[0].conversation.value_or(0),
                                  loop.outcome());
    failed.push_back(name_of(loop));
  }
  if (failed.empty()) return Check::pass(fmt::format("all {} work, whole and streamed", tasks().size()));
  return Check::fail(failed.size() == 1 ? first_outcome
                                        : fmt::format("{} Also: {}", first_outcome,
                                                      fmt::join(failed.begin() + 1, failed.end(), ", ")));
}

Check without_tools(const Column& column) {
  const Trial& trial = column.own.without_tools;
  if (!trial.is_healthy())
    return Check::fail(fmt::format("{}: {}", outcome_of(trial.verdict), trial.verdict.cause()->summary));
  return is_blank(trial.answer.message.text) ? Check::fail("the answer is empty") : Check::pass("answers in prose");
}

Check across_switch(const Column& column) {
  if (!column.own.pair) return without_sample(column);
  const std::string shape =
      fmt::format("{} with {}", order_of_roles(column.own.passing->request, 0), name_of(column.turn().reasoning.field));
  if (!column.own.switched)
    return column.other == nullptr ? Check::skip(shape + "; no second server") : Check::pass(shape);
  const auto fate = [&](const Trial& trial) -> std::pair<bool, std::string> {
    if (!trial.is_healthy())
      return {false, trial.exchange.was_accepted() ? outcome_of(trial.verdict)
                                                   : fmt::format("gets a {}", trial.exchange.status.value_or(0))};
    const auto test =
        std::ranges::find(column.own.fields, trial.request.history[1]->reasoning.field, &FieldTest::field);
    const bool is_lost =
        trial.has(Code::prompt_lacks_reasoning) || (test != column.own.fields.end() && test->is_read == false);
    return {!is_lost, is_lost ? "loses its reasoning" : "is carried"};
  };
  const auto [is_carried, as_it_was] = fate(column.own.switched->as_it_was);
  const auto [can_be_carried, converted] = fate(column.own.switched->converted);
  std::string detail = fmt::format("{}; the other server's history, with {}, {}", shape,
                                   name_of(column.other->first().answer.message.reasoning.field), as_it_was);
  if (!is_carried) detail += fmt::format("; with the field renamed, as --fix does, it {}", converted);
  return {is_carried || can_be_carried ? Status::passed : Status::failed, std::move(detail)};
}

Check saved(const Column& column) {
  std::size_t errors = 0;
  for (const Trial* trial :
       {&column.own.first(), &column.own.unfit, column.own.failing ? &*column.own.failing : &column.own.first()}) {
    const trace::Exchange& sent = trial->exchange;
    const auto is_it = [&](const trace::Exchange& kept) {
      return kept.request == sent.request && kept.forwarded_request == sent.forwarded_request &&
             kept.answer == sent.answer;
    };
    if (std::ranges::none_of(column.own.stored, is_it)) return Check::fail("an exchange is missing from the store");
    if (sent.was_accepted()) continue;
    if (is_blank(sent.answer))
      return Check::fail(
          fmt::format("an error came without a body ({}), as from a proxy that drops them", trial->status_and_error()));
    ++errors;
  }
  return errors == 0 ? Check::unknown("the server accepted even a request without messages")
                     : Check::pass(fmt::format("read back from the store, with {}", counted(errors, "error")));
}

Check baseline(const Column& column) {
  if (!column.has_baseline) return Check::skip("no --baseline");
  const std::string before = column.earlier["base_url"].string();
  if (!same_base_url(before, column.own.base_url))
    return Check::fail(before.empty() ? "the baseline has no such server" : "it was " + before);
  std::string detail = "the same";
  for (const auto& [key, now] :
       {std::pair("server_version", column.own.identity.version), std::pair("model", column.own.manner.model)}) {
    if (const std::string was = column.earlier[key].string(); was != now)
      detail += fmt::format("; {} was {}", key, was.empty() ? "not told" : was);
  }
  return Check::pass(std::move(detail));
}

Check samples(const Column& column) {
  return column.own.pair ? judge_pair(Code::reasoning_missing, *column.own.failing, *column.own.passing)
                         : without_sample(column);
}

Check forced(const Column& column) {
  const std::vector<LoopRun>& runs = column.own.forced_loops;
  const std::string_view caveat =
      runs[0].variation.thinking == false ? ", with thinking off as the server demands" : "";
  const bool auto_works = column.own.loops[0].works() && column.own.loops[tasks().size()].works();
  const auto failed = std::ranges::find(runs, false, &LoopRun::works);
  if (failed == runs.end())
    return auto_works ? Check::pass(fmt::format("both work{}", caveat))
                      : Check::fail(fmt::format("only required works{}", caveat));
  return Check::fail(fmt::format("{}{}{}: {}", failed->variation.tool_choice.empty() ? "auto" : "required",
                                 failed->variation.stream == true ? " streamed" : "", caveat, failed->outcome()));
}

struct Item {
  std::string_view label;
  std::string_view title;
  Check (*check)(const Column&);
};

constexpr auto kItems = std::to_array<Item>({
    {"1", "Set-up is recorded", recorded},
    {"2", "Same tools and input", same_input},
    {"3", "First answer is saved", first_answer},
    {"4", "Failing sample is frozen", failing_sample},
    {"5", "Passing sample is real", passing_sample},
    {"6", "Reasoning field", reasoning_fields},
    {"7", "Call ids match", call_ids},
    {"8", "Loops and arguments", loops},
    {"9", "Request without tools", without_tools},
    {"10", "Switch of servers", across_switch},
    {"11", "Errors and bytes are saved", saved},
    {"12", "Base URL as in the baseline", baseline},
    {"13", "Samples fail and pass", samples},
    {"+", "auto against required", forced},
});

}  // namespace

Checklist check_probes(std::span<const Probed> servers, Value baseline, const std::filesystem::path& folder) {
  Checklist list;
  for (const Probed& probed : servers) list.columns.emplace_back(trim(probed.identity.server + " " + probed.base_url));
  for (const Item& item : kItems) {
    Checklist::Row& row = list.rows.emplace_back(Checklist::Row{std::string(item.label), std::string(item.title)});
    for (std::size_t index = 0; index < servers.size(); ++index) {
      const Probed* const other = servers.size() > 1 ? &servers[1 - index] : nullptr;
      Value earlier = baseline["servers"].at(index);
      for (const Value entry : baseline["servers"].items()) {
        if (same_base_url(entry["base_url"].string(), servers[index].base_url)) earlier = entry;
      }
      row.checks.push_back(item.check({servers[index], other, earlier, baseline.exists(), folder}));
    }
  }
  return list;
}

}  // namespace tooltrace::experiment
