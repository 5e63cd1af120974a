#include "report/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/wire.hpp"
#include "report/synopsis.hpp"
#include "report/turn_parts.hpp"
#include "report/verdict.hpp"
#include "support/crypto.hpp"
#include "support/shell.hpp"
#include "trace/format.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kReaderBudget = std::size_t{48} << 20U;

json::Object answer_json(const Answer& answer) {
  const Message& message = answer.message;
  json::Array calls;
  for (const Call& call : message.calls)
    calls.add(json::Object().add("id", call.id).add("name", call.name).add("arguments", clipped(call.arguments)));
  json::Object object;
  object.add_filled("reasoning", clipped(message.reasoning.text))
      .add("reasoning_field", name_of(message.reasoning.field));
  object.add_filled("content", clipped(message.text))
      .add("calls", calls)
      .add_filled("finish_reason", answer.finish_reason);
  return object.add_filled("error", clipped(answer.error.value_or("")));
}

json::Object row_json(std::int64_t number, const trace::Exchange& exchange, const Answer& answer) {
  json::Array calls;
  for (const Call& call : answer.message.calls) calls.add(abridge(call.name, 60));
  json::Object row;
  row.add("number", number).add("calls", calls).add("repaired", !exchange.repairs.empty());
  if (exchange.status) row.add("status", *exchange.status);
  return row.add("says", around(trim(answer.error.value_or(answer.message.text)), 0, 80));
}

}  // namespace

Inspection::Inspection()
    : reader_(kReaderBudget, 0),
      diagnoser_(
          {.on_replay = [this](std::int64_t earlier, const Message& replay) { turns_[earlier].replay = replay; }}) {}

void Inspection::add_repairs(const trace::Exchange& exchange, const trace::Reading& reading, json::Object& detail) {
  json::Array repairs;
  for (const trace::Repair& repair : exchange.repairs)
    repairs.add(json::Object().add("kind", repair.name()).add("count", repair.count));
  json::Array changes;
  if (exchange.forwarded_request && !repairs.empty())
    changes =
        request_changes_json(reading.request, reader_.read(reading.request.protocol, *exchange.forwarded_request));
  if (reading.delivered) {
    json::Array fields = fields_json(reading.answer.message, reading.delivered->message);
    const std::string& before = reading.answer.finish_reason;
    const std::string& after = reading.delivered->finish_reason;
    fields.add(json::Object()
                   .add("field", "finish reason")
                   .add("same", before == after)
                   .add("before", before)
                   .add("after", after));
    changes.add(json::Object().add("title", "The answer").add("fields", fields));
  }
  detail.add("repairs", repairs).add("changes", changes);
}

void Inspection::add(const trace::Line& line) {
  const auto* const exchange = std::get_if<trace::Exchange>(&line);
  if (exchange == nullptr) {
    const auto& note = std::get<trace::Note>(line);
    if (note.kind == trace::Note::Kind::environment) environment_ = trace::later_environment(environment_, note);
    diagnoser_.add(note);
    return;
  }
  const std::int64_t number = ++exchanges_;
  std::optional<trace::Reading> reading =
      trace::read_bodies(*exchange, reader_.cut(exchange->protocol(), exchange->request), reader_);
  if (!reading) return;
  const Request& request = reading->request;
  if (turns_.empty()) opening_ = opening_of(request);

  Kept& kept = turns_[number];
  kept.row = row_json(number, *exchange, reading->received());
  json::Object& detail = kept.detail;
  detail.add("number", number).add("exchange", json::Raw{trace::write_summary(*exchange)});
  detail.add("protocol", protocol::wire_of(request.protocol).name)
      .add("model", request.model)
      .add("streamed", exchange->streamed);
  detail.add("messages", request.history.size())
      .add("tools", request.tools->all().size())
      .add("news", news_json(request));
  detail.add("written", written_json(*exchange, *reading)).add("answer", answer_json(reading->answer));
  detail.add("timeline", timeline_json(*exchange, request.protocol));
  add_repairs(*exchange, *reading, detail);
  json::Array parts;
  for (const auto& [name, bytes] : exact_parts(*exchange))
    parts.add(json::Object().add("name", name).add("bytes", bytes.size()));
  detail.add("parts", parts);
  diagnoser_.add(number, *exchange, std::move(*reading));
}

diagnosis::Verdict& Inspection::finish() { return verdict_ = diagnoser_.finish(); }

std::string Inspection::overview(std::string_view title) const {
  json::Array rows;
  for (const diagnosis::Turn& turn : diagnoser_.turns()) {
    json::Array marks;
    for (const diagnosis::Mark mark : verdict_.turn_marks.at(turn.exchange)) marks.add(name_of(mark));
    rows.add(json::Object(turns_.at(turn.exchange).row).add("conversation", turn.conversation).add("marks", marks));
  }
  json::Object object;
  object.add("title", title).add("opening", opening_).add("headline", verdict_.headline());
  if (verdict_.decisive) object.add("decisive", *verdict_.decisive);
  object.add("diagnosis", json::Raw{verdict_json(verdict_)}).add("environment", json::Raw{environment_.json});
  return object.add("turns", rows).take();
}

std::optional<std::string> Inspection::turn(std::int64_t number) const {
  const auto turn = std::ranges::lower_bound(diagnoser_.turns(), number, {}, &diagnosis::Turn::exchange);
  if (turn == diagnoser_.turns().end() || turn->exchange != number) return std::nullopt;
  const Kept& kept = turns_.at(number);
  json::Object detail = kept.detail;
  detail.add("calls", calls_json(*turn));
  if (turn->sequel) {
    json::Object sequel;
    sequel.add("number", turn->sequel->exchange)
        .add("accepted", turn->sequel->accepted)
        .add("has_turn", kept.replay.has_value());
    detail.add("sequel", sequel.add("fields", fields_json(turn->answer.message, kept.replay.value_or(Message{}))));
  }
  return detail.take();
}

std::vector<std::pair<std::string_view, std::string_view>> exact_parts(const trace::Exchange& exchange) {
  std::vector<std::pair<std::string_view, std::string_view>> parts;
  const auto add = [&parts](std::string_view name, const std::optional<std::string>& text) {
    if (text) parts.emplace_back(name, *text);
  };
  if (!exchange.lacks.request) parts.emplace_back("request", exchange.request);
  add("forwarded", exchange.forwarded_request);
  add("prompt", exchange.prompt);
  add("raw", exchange.raw);
  if (exchange.status) parts.emplace_back("answer", exchange.answer);
  add("delivered", exchange.delivered);
  return parts;
}

std::string curl_command(const trace::Exchange& exchange, bool sends_key) {
  // A control character would reach the terminal when the command is pasted.
  const auto is_plain = [](std::string_view line) { return visible(line) == line; };
  std::string command = std::ranges::all_of(split(exchange.request, '\n'), is_plain)
                            ? "printf %s " + shell_word(exchange.request)
                            : fmt::format("printf %s {} | base64 -d", to_base64(exchange.request));
  command += " |\n  curl --no-buffer --globoff --data-binary @- -H 'content-type: application/json'";
  for (const Header& field : exchange.request_headers) {
    if (field.name.starts_with("anthropic-")) command += " -H " + shell_word(visible(field.name + ": " + field.value));
  }
  if (sends_key) command += " \\\n  -H \"authorization: Bearer ${TOOLTRACE_API_KEY:-none}\"";
  return command + " \\\n  --url " + shell_word(visible(exchange.url));
}

}  // namespace tooltrace::report
