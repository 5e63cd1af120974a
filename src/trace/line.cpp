#include "trace/line.hpp"

#include <algorithm>
#include <array>

#include "json/python.hpp"
#include "json/splice.hpp"
#include "json/value.hpp"
#include "json/write.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::trace {
namespace {

constexpr std::array<std::string_view, 5> kEventNames = {"received", "permission_denied", "schema_rejected",
                                                         "dispatched", "result"};

constexpr auto kRepairNames = std::to_array<std::string_view>(
    {"reasoning_restored", "reasoning_converted", "reasoning_unknown", "schema_completed", "results_reordered",
     "empty_delta_fields", "finish_reason", "calls_recovered", "null_delta_fields", "tokens_made_plain",
     "tokens_escaped", "characters_replaced", "empty_calls_removed", "content_added", "calls_joined", "result_quoted",
     "result_marked_missing"});

std::optional<std::string> if_set(json::Value value) {
  return value.is_set() ? std::optional(value.string_or_raw()) : std::nullopt;
}

}  // namespace

std::string_view name_of(Ended ended) {
  constexpr std::array<std::string_view, 5> kNames = {"", "complete", "client_closed", "upstream_closed", "timeout"};
  return kNames.at(static_cast<std::size_t>(ended));
}

std::string_view Repair::name() const { return kRepairNames.at(static_cast<std::size_t>(kind)); }

std::optional<Repair::Kind> Repair::kind_named(std::string_view name) {
  const auto* const found = std::ranges::find(kRepairNames, name);
  return found == kRepairNames.end() ? std::nullopt : std::optional(static_cast<Kind>(found - kRepairNames.begin()));
}

void count_repair(std::vector<Repair>& repairs, Repair::Kind kind, std::size_t count) {
  const auto found = std::ranges::find(repairs, kind, &Repair::kind);
  (found != repairs.end() ? *found : repairs.emplace_back(Repair{kind})).count += count;
}

std::optional<Protocol> Exchange::protocol() const {
  return method == "POST" ? protocol::protocol_of(url) : std::nullopt;
}

std::string Note::member(std::string_view key) const {
  const json::Document document(json);
  return document[key].string_or_raw();
}

std::optional<ClientEvent> ClientEvent::from(const Note& note) {
  const json::Document line(note.json);
  const auto* const name = std::ranges::find(kEventNames, line["event"].string());
  if (name == kEventNames.end()) return std::nullopt;
  return ClientEvent{.kind = static_cast<Kind>(name - kEventNames.begin()),
                     .call_id = if_set(line["call_id"]),
                     .name = if_set(line["name"]),
                     .arguments = if_set(line["arguments"]),
                     .detail = line["detail"].string_or_raw(),
                     .afterwards = line["afterwards"].is_true()};
}

Note ClientEvent::to_note() const {
  json::Object line;
  line.add("type", "client_event").add("event", kEventNames.at(static_cast<std::size_t>(kind)));
  if (call_id) line.add("call_id", *call_id);
  if (name) line.add("name", *name);
  if (arguments) line.add("arguments", *arguments);
  if (afterwards) line.add("afterwards", true);
  return {Note::Kind::client_event, line.add_filled("detail", detail).take()};
}

Note merge_environments(const Note& first, const std::vector<Note>& later) {
  Note merged = first;
  for (const Note& note : later) {
    const json::Document known(merged.json);
    const json::Document stated(note.json);
    json::Splice splice(merged.json);
    for (const json::Member member : json::distinct_members(stated.root()))
      splice.set(known.root(), member.key.string(), member.value.raw());
    merged.json = splice.apply();
  }
  return merged;
}

bool names_other_server(const Note& known, const Note& later) {
  const std::string before = known.member("server");
  const std::string after = later.member("server");
  return !before.empty() && !after.empty() && before != after;
}

Note later_environment(const Note& known, const Note& later) {
  return names_other_server(known, later) ? later : merge_environments(known, {later});
}

void Environment::update(const Note& note) {
  const json::Document line(note.json);
  if (line["server"].is_filled() && !server.empty() && !line["server"].is(server)) *this = {};
  if (line["server"].is_filled()) server = line["server"].string_or_raw();
  server_version = if_set(line["server_version"]).value_or(server_version);
  model = if_set(line["model"]).value_or(model);
  launch_flags = if_set(line["launch_flags"]).value_or(launch_flags);
}

Note Environment::to_note() const {
  json::Object line;
  line.add("type", "environment").add_filled("server", server).add_filled("server_version", server_version);
  return {Note::Kind::environment, line.add_filled("model", model).add_filled("launch_flags", launch_flags).take()};
}

}  // namespace tooltrace::trace
