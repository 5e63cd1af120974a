#include "report/transcript.hpp"

#include <fmt/core.h>

#include "support/text.hpp"
#include "trace/reading.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kTranscriptReaderBudget = std::size_t{32} << 20U;
constexpr std::size_t kAbridgedBytes = 160;

}  // namespace

Transcript::Transcript(Terminal terminal, bool in_full)
    : terminal_(terminal), in_full_(in_full), reader_(kTranscriptReaderBudget, 0) {}

std::string Transcript::row(std::string_view label, std::string_view text) const {
  if (is_blank(text)) return "";
  return terminal_.wrap(fmt::format("  {:<11}", label), in_full_ ? std::string(text) : abridge(text, kAbridgedBytes));
}

std::string Transcript::message_text(const Message& message) const {
  std::string text = row("reasoning", message.reasoning.text);
  for (const ToolResult& result : message.results)
    text += row("result", fmt::format("{} {}", result.call_id, result.text));
  const std::string_view speaker = message.role == Role::system ? "system" : "user";
  text += row(message.role == Role::assistant ? "assistant" : speaker, message.text);
  for (const Call& call : message.calls)
    text += row("call", fmt::format("{} {} {}", call.id, call.name, call.arguments));
  return text;
}

std::string Transcript::exchange_text(const trace::Exchange& exchange) {
  std::string title = fmt::format("exchange {}: {} {} {}", ++exchanges_, exchange.method, exchange.url,
                                  exchange.status ? std::to_string(*exchange.status) : "no answer");
  if (exchange.duration) title += fmt::format(", {} ms", exchange.duration->count() / 1000);
  if (exchange.ended > trace::Ended::complete) title += fmt::format(", {}", name_of(exchange.ended));
  std::string text = terminal_.paint(Ink::bold, visible(title)) + "\n";
  if (const auto reading = trace::read_bodies(exchange, reader_.cut(exchange.protocol(), exchange.request), reader_)) {
    const std::vector<HistoryEntry>& history = reading->request.history;
    std::size_t first_new = history.size();
    while (first_new > 0 && (exchanges_ == 1 || history[first_new - 1]->role != Role::assistant)) --first_new;
    for (std::size_t at = first_new; at < history.size(); ++at) text += message_text(*history[at]);
    text += row("raw", exchange.raw.value_or("")) + message_text(reading->answer.message);
    text += row("finish", reading->answer.finish_reason) + row("error", reading->answer.error.value_or(""));
  }
  return text + row("error", exchange.error);
}

std::string Transcript::text_of(const trace::Line& line) {
  if (const auto* exchange = std::get_if<trace::Exchange>(&line)) return exchange_text(*exchange);
  const auto& note = std::get<trace::Note>(line);
  switch (note.kind) {
    case trace::Note::Kind::client_event:
      return row("agent", fmt::format("{} {} {}", note.member("event"), note.member("call_id"), note.member("detail")));
    case trace::Note::Kind::server_log:
      return row("server log", note.member("text"));
    case trace::Note::Kind::end:
      return row("agent", "stopped");
    default:
      return terminal_.paint(Ink::faint, terminal_.clip(note.json)) + "\n";
  }
}

}  // namespace tooltrace::report
