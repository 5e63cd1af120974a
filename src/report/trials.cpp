#include "report/trials.hpp"

#include <fmt/core.h>

#include <string_view>

#include "report/completion.hpp"
#include "report/table.hpp"
#include "report/verdict.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"

namespace tooltrace::report {
namespace {

using experiment::Trial;

constexpr std::size_t kShownBytes = 400;

std::string calls_text(const Message& message) {
  std::string text;
  for (const Call& call : message.calls)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", call.name, call.arguments);
  return text;
}

Table::Row fields_of(const Trial& trial) {
  const Message& message = trial.answer.message;
  const auto shown = [](std::string_view text) {
    return text.empty() ? std::string("(none)") : abridge(text, kShownBytes);
  };
  const diagnosis::Finding* const cause = trial.verdict.cause();
  std::string verdict = cause == nullptr ? "✓ healthy"
                                         : fmt::format("{} {}: {}", cause->boundary() ? "✗" : "?",
                                                       experiment::outcome_of(trial.verdict), cause->summary);
  if (cause == nullptr && message.calls.empty()) verdict += ", with no call";
  for (const diagnosis::Finding& finding : trial.verdict.findings) {
    if (!finding.is_error) verdict += fmt::format("; {} [{}]", finding.severity(), describe(finding.code).code);
  }
  return {trial.status_and_error(),
          trial.exchange.raw ? shown(*trial.exchange.raw) : "(not captured)",
          shown(message.reasoning.text),
          shown(message.text),
          shown(calls_text(message)),
          shown(trial.answer.finish_reason),
          trial.input_tokens ? std::to_string(*trial.input_tokens) : "(not told)",
          verdict};
}

}  // namespace

json::Object trial_json(const Trial& trial) {
  json::Object object;
  if (trial.conversation) object.add("conversation", *trial.conversation);
  object.add("status", json::Raw{trial.exchange.status ? std::to_string(*trial.exchange.status) : "null"});
  object.add_filled("error", trial.answer.error.value_or(trial.exchange.error)).add_filled("id", trial.answer_id);
  object.add("raw", json::Raw{trial.exchange.raw ? json::quote(*trial.exchange.raw) : "null"});
  object.add("message", message_json(trial.answer.message)).add("finish_reason", trial.answer.finish_reason);
  if (trial.answer.message.reasoning.is_present())
    object.add("reasoning_field", name_of(trial.answer.message.reasoning.field));
  if (trial.input_tokens) object.add("prompt_tokens", *trial.input_tokens);
  return object.add("diagnosis", json::Raw{verdict_json(trial.verdict)});
}

json::Object probed_json(const experiment::Probed& probed) {
  json::Array loops;
  for (const auto* runs : {&probed.loops, &probed.forced_loops}) {
    for (const experiment::LoopRun& run : *runs) {
      json::Object loop;
      loop.add("task", run.task->name)
          .add("stream", run.variation.stream == true)
          .add("thinking", run.variation.thinking == true);
      loop.add("tool_choice", run.variation.tool_choice.empty() ? "auto" : run.variation.tool_choice)
          .add("conversation", run.trials[0].conversation.value_or(0));
      loops.add(loop.add("works", run.works()).add("outcome", run.outcome()));
    }
  }
  json::Object reads;
  for (const experiment::FieldTest& test : probed.fields)
    reads.add(name_of(test.field), json::Raw{test.is_read ? fmt::format("{}", *test.is_read) : "null"});
  json::Object object;
  object.add("base_url", probed.base_url)
      .add("server", probed.identity.server)
      .add("server_version", probed.identity.version);
  object.add("parser", probed.parser)
      .add("model", probed.manner.model)
      .add("thinking_switch", json::Raw{"{" + probed.thinking_switch + "}"});
  object.add("request_headers", json::Raw{trace::write_headers(probed.first().exchange.request_headers)});
  object.add("response_headers", json::Raw{trace::write_headers(probed.first().exchange.response_headers)});
  return object.add("environment", json::Raw{probed.environment.json})
      .add("first_answer", trial_json(probed.first()))
      .add("reads", reads)
      .add("loops", loops);
}

std::string trials_text(const Trial& original, const Trial& replay, const Terminal& terminal) {
  const Table::Row labels = {"status", "raw",           "reasoning",     "content",
                             "calls",  "finish reason", "prompt tokens", "verdict"};
  const Table::Row before = fields_of(original);
  const Table::Row after = fields_of(replay);
  Table table{{"", "original", "replay"}};
  for (std::size_t index = 0; index < labels.size(); ++index)
    table.rows.push_back({labels[index], before[index], after[index]});
  return table.text(terminal);
}

}  // namespace tooltrace::report
