#include "report/turn_parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "conversation/call_check.hpp"
#include "conversation/pairing.hpp"
#include "diagnosis/harness.hpp"
#include "dsml/tag.hpp"
#include "dsml/written.hpp"
#include "protocol/answer_reader.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kLongestShown = 20'000;
constexpr std::size_t kMostNews = 12;
constexpr std::size_t kMostChangedMessages = 3;
constexpr std::size_t kMostTicks = 400;

class Pieces {
 public:
  explicit Pieces(std::string_view text) : text_(text) {}

  /// Spans come in their order. The part of one that an earlier one has covered is left out.
  void add(Span span, std::string_view kind, std::string_view note = "") {
    span = {std::max(span.begin, end_), std::max(span.end, end_)};
    if (span.begin > end_)
      list_.add(json::Object().add("kind", "text").add("text", clipped(Span{end_, span.begin}.in(text_))));
    if (span.size() > 0 || !note.empty())
      list_.add(json::Object().add("kind", kind).add("text", clipped(span.in(text_))).add_filled("note", note));
    end_ = span.end;
  }

  json::Array take() && {
    add({text_.size(), text_.size()}, "text");
    return std::move(list_);
  }

 private:
  std::string_view text_;
  std::size_t end_ = 0;
  json::Array list_;
};

/// A departure marks the tag at which it starts.
void add_block(const dsml::Block& block, const dsml::Written& written, Pieces& pieces) {
  std::vector<dsml::Departure> departures = block.departures;
  for (const dsml::WrittenCall& call : written.calls) {
    const bool is_here = call.damage && call.span.begin >= block.span.begin && call.span.end <= block.span.end;
    if (is_here && std::ranges::count(departures, *call.damage) == 0) departures.push_back(*call.damage);
  }
  std::ranges::stable_sort(departures, {}, [](const dsml::Departure& departure) { return departure.span.begin; });
  auto departure = departures.begin();
  const auto add_departures_before = [&](std::size_t end, Span place) {
    for (; departure != departures.end() && departure->span.begin < end; ++departure)
      pieces.add(place, departure->is_damage() ? "damage" : "departure", departure->description());
  };
  for (std::size_t at = written.text.find('<', block.span.begin); at < block.span.end;
       at = written.text.find('<', at + 1)) {
    const std::optional<dsml::Tag> tag = dsml::read_tag(written.text, at, true).tag;
    if (!tag) continue;
    add_departures_before(tag->span.end, tag->span);
    pieces.add(tag->span, "tag");
  }
  add_departures_before(std::string_view::npos, {block.span.end, block.span.end});
}

/// Unset for a field that is absent, and the word null for one that is null.
using Field = std::optional<std::string>;

Field field_of(Presence presence, std::string_view text) {
  if (presence == Presence::absent) return std::nullopt;
  return presence == Presence::null ? "null" : json::quote(text);
}

void add_field(json::Array& fields, std::string_view name, const Field& before, const Field& after, bool is_same) {
  if (!before && !after) return;
  json::Object field;
  field.add("field", name).add("same", is_same);
  if (before) field.add("before", clipped(*before));
  if (after) field.add("after", clipped(*after));
  fields.add(field);
}

void add_field(json::Array& fields, std::string_view name, const Field& before, const Field& after) {
  add_field(fields, name, before, after, before == after);
}

void add_call_fields(json::Array& fields, std::size_t number, const Call* before, const Call* after) {
  const auto part = [](const Call* call, std::string Call::* member) {
    return call == nullptr ? Field() : Field(call->*member);
  };
  const std::string prefix = fmt::format("call {} ", number);
  add_field(fields, prefix + "id", part(before, &Call::id), part(after, &Call::id));
  add_field(fields, prefix + "name", part(before, &Call::name), part(after, &Call::name));
  add_field(fields, prefix + "arguments", part(before, &Call::arguments), part(after, &Call::arguments),
            before != nullptr && after != nullptr && !compare_arguments(before->json(), after->json()));
}

Field reasoning_under(const Reasoning& reasoning, ReasoningField field) {
  if (field == ReasoningField::reasoning_details && !reasoning.details.empty()) return reasoning.details;
  const bool is_there = reasoning.field == field || (reasoning.under_both_names && field <= ReasoningField::reasoning);
  return is_there ? field_of(reasoning.presence, reasoning.text) : std::nullopt;
}

Field if_filled(const std::string& text) { return text.empty() ? Field() : Field(text); }

/// What a piece of a stream has added to the answer.
class Growth {
 public:
  std::string_view of(const Message& message, std::string_view bytes) {
    std::size_t arguments = message.calls.size();
    for (const Call& call : message.calls) arguments += call.arguments.size();
    const std::array sizes = {arguments, message.text.size(), message.reasoning.text.size()};
    const std::array before = std::exchange(sizes_, sizes);
    // Responses has no message until its end, but names each event.
    if (sizes[0] > before[0] || contains(bytes, "_arguments.delta")) return "call";
    if (sizes[1] > before[1] || contains(bytes, "output_text.delta")) return "content";
    return sizes[2] > before[2] || contains(bytes, "reasoning_text.delta") ? "reasoning" : "other";
  }

 private:
  std::array<std::size_t, 3> sizes_{};
};

}  // namespace

std::string clipped(std::string_view text) { return abridge(text, kLongestShown); }

json::Array news_json(const Request& request) {
  const std::vector<HistoryEntry>& history = request.history;
  std::size_t first = history.size();
  while (first > 0 && history[first - 1]->role != Role::assistant && history.size() - first < kMostNews) --first;
  json::Array news;
  for (const HistoryEntry& entry : std::span(history).subspan(first)) {
    for (const ToolResult& result : entry->results)
      news.add(json::Object().add("role", "result").add("text", clipped(result.text)));
    if (!is_blank(entry->text))
      news.add(json::Object()
                   .add("role", entry->role == Role::system ? "system" : "user")
                   .add("text", clipped(entry->text)));
  }
  return news;
}

json::Object written_json(const trace::Exchange& exchange, const trace::Reading& reading) {
  const Message& message = reading.answer.message;
  const Toolset& tools = *reading.request.tools;
  const dsml::Written written = exchange.raw
                                    ? dsml::read_completion(*exchange.raw, !message.reasoning.text.empty(), tools)
                                    : dsml::read_leaked(message.reasoning.text, message.text, tools);
  json::Object object;
  if (!exchange.raw && written.empty()) return object.add("source", "none").add("pieces", json::Array());
  Pieces pieces(written.text);
  for (const dsml::Block& block : written.blocks) add_block(block, written, pieces);
  const std::string_view leaked_in = written.in_reasoning ? "reasoning" : "content";
  return object.add("source", exchange.raw ? "raw" : leaked_in).add("pieces", std::move(pieces).take());
}

json::Array calls_json(const diagnosis::Turn& turn) {
  json::Array calls;
  for (std::size_t index = 0; index < turn.tracks.size(); ++index) {
    const Call& call = turn.answer.message.calls[index];
    const diagnosis::Track& track = turn.tracks[index];
    json::Array events;
    for (trace::ClientEvent event : track.events) {
      event.detail = clipped(event.detail);
      events.add(json::Raw{event.to_note().json});
    }
    json::Object object;
    object.add("id", call.id).add("name", call.name).add("arguments", clipped(call.arguments));
    object.add("ran", was_run(track)).add("events", events);
    if (track.result) object.add("result", track.result->text);
    calls.add(object);
  }
  return calls;
}

json::Array fields_json(const Message& before, const Message& after) {
  json::Array fields;
  for (const ReasoningField field :
       {ReasoningField::reasoning_content, ReasoningField::reasoning, ReasoningField::reasoning_details,
        ReasoningField::thinking_block, ReasoningField::item, ReasoningField::encrypted_content}) {
    add_field(fields, name_of(field), reasoning_under(before.reasoning, field),
              reasoning_under(after.reasoning, field));
  }
  add_field(fields, "signature or item id", if_filled(before.reasoning.seal), if_filled(after.reasoning.seal));
  add_field(fields, "content", field_of(before.content, before.text), field_of(after.content, after.text));
  const std::vector<std::optional<std::size_t>> partners = pair_calls(before.calls, after.calls);
  std::vector<bool> is_paired(after.calls.size());
  std::size_t number = 0;
  for (const std::optional<std::size_t> partner : partners) {
    add_call_fields(fields, number + 1, &before.calls[number], partner ? &after.calls[*partner] : nullptr);
    if (partner) is_paired[*partner] = true;
    ++number;
  }
  for (std::size_t index = 0; index < after.calls.size(); ++index) {
    if (!is_paired[index]) add_call_fields(fields, ++number, nullptr, &after.calls[index]);
  }
  return fields;
}

json::Array request_changes_json(const Request& sent, const Request& forwarded) {
  json::Array changes;
  const auto add_one = [&](std::string_view name, std::string_view before, std::string_view after) {
    json::Array fields;
    add_field(fields, name, std::string(before), std::string(after));
    if (before != after) changes.add(json::Object().add("title", "The request").add("fields", fields));
  };
  add_one("tools", sent.tools->text(), forwarded.tools->text());
  add_one("order", order_of_roles(sent, 0), order_of_roles(forwarded, 0));
  // A repair moves results, but never a turn of the model.
  const auto is_turn = [](const HistoryEntry& entry) { return entry->role == Role::assistant; };
  auto before = sent.history.rbegin();
  auto after = forwarded.history.rbegin();
  for (std::size_t shown = 0; shown < kMostChangedMessages; ++before, ++after) {
    before = std::find_if(before, sent.history.rend(), is_turn);
    after = std::find_if(after, forwarded.history.rend(), is_turn);
    if (before == sent.history.rend() || after == forwarded.history.rend()) break;
    if (before->message == after->message) continue;
    changes.add(json::Object()
                    .add("title", fmt::format("Message {} of the request", before->first_item))
                    .add("fields", fields_json(**before, **after)));
    ++shown;
  }
  return changes;
}

json::Array timeline_json(const trace::Exchange& exchange, Protocol protocol) {
  const std::vector<trace::Arrival>& arrivals = exchange.arrivals;
  const std::size_t per_tick = (arrivals.size() / kMostTicks) + 1;
  protocol::StreamReader reader(protocol);
  Growth growth;
  json::Array ticks;
  Span bytes;
  for (std::size_t index = 0; index < arrivals.size(); ++index) {
    bytes.end = std::min(bytes.end + arrivals[index].bytes, exchange.answer.size());
    if ((index + 1) % per_tick != 0 && index + 1 < arrivals.size()) continue;
    reader.advance(std::string_view(exchange.answer).substr(0, bytes.end));
    ticks.add(json::Object()
                  .add("us", arrivals[index].after.count())
                  .add("bytes", bytes.size())
                  .add("part", growth.of(reader.so_far().message, bytes.in(exchange.answer))));
    bytes.begin = bytes.end;
  }
  return ticks;
}

}  // namespace tooltrace::report
