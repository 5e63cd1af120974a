#include "trace/format.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "json/outline.hpp"
#include "json/write.hpp"
#include "support/crypto.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::trace {
namespace {

using json::Value;

constexpr std::string_view kBase64Suffix = "_base64";

[[noreturn]] void refuse(std::string_view key, Value value, std::string_view expected) {
  throw Error(fmt::format("\"{}\" must be {}, not {}", key, expected, abridge(value.raw(), 40)));
}

std::string read_string(std::string_view key, Value value) {
  if (!value.is_string()) refuse(key, value, "a string");
  return value.string();
}

std::int64_t read_count(std::string_view key, Value value) {
  const std::optional<std::int64_t> number = value.integer();
  if (!number || *number < 0) refuse(key, value, "a whole number");
  return *number;
}

/// Bytes that are not UTF-8 stand under `KEY_base64`, beside a readable copy.
std::string read_bytes(Value line, const std::string& key) {
  if (const Value encoded = line[key + std::string(kBase64Suffix)]; encoded.is_set()) {
    std::optional<std::string> bytes = from_base64(encoded.string());
    if (!bytes || !encoded.is_string()) refuse(key + std::string(kBase64Suffix), encoded, "base64");
    return std::move(*bytes);
  }
  const Value value = line[key];
  std::string bytes;
  bytes.reserve(value.raw().size() + json::kOutlinePadding);
  if (value.is_string()) {
    value.append_to(bytes);
  } else {
    bytes += value.raw();
  }
  return bytes;
}

std::string read_text(Value line, const std::string& key) {
  if (!line[key].is_string()) refuse(key, line[key], "a string");
  return read_bytes(line, key);
}

Ended read_ended(Value value) {
  for (const Ended ended : {Ended::complete, Ended::client_closed, Ended::upstream_closed, Ended::timeout}) {
    if (value.is(name_of(ended))) return ended;
  }
  refuse("ended", value, "complete, client_closed, upstream_closed or timeout");
}

std::vector<Arrival> read_arrivals(Value list) {
  if (!list.is_array()) refuse("arrivals", list, "a list");
  std::vector<Arrival> arrivals;
  for (const Value pair : list.items()) {
    arrivals.push_back(
        {Micros(read_count("arrivals", pair.at(0))), static_cast<std::size_t>(read_count("arrivals", pair.at(1)))});
  }
  return arrivals;
}

std::vector<Repair> read_repairs(std::string_view key, Value list) {
  if (!list.is_array()) refuse(key, list, "a list");
  std::vector<Repair> repairs;
  for (const Value repair : list.items()) {
    const std::optional<Repair::Kind> kind = Repair::kind_named(repair["kind"].string());
    if (!kind) refuse("kind", repair["kind"], "a repair that this version knows");
    repairs.push_back({*kind, static_cast<std::size_t>(read_count("count", repair["count"]))});
  }
  return repairs;
}

bool read_repair_member(std::string_view key, Value value, Exchange& exchange) {
  if (key == "repairs" || key == "withdrawn") {
    (key == "repairs" ? exchange.repairs : exchange.withdrawn) = read_repairs(key, value);
  } else if (key == "withdrawn_for_size") {
    exchange.withdrawn_for_size = value.is_true();
  } else if (key == "first_refusal") {
    exchange.first_refusal = value.string_or_raw();
  } else {
    return false;
  }
  return true;
}

void add_repairs(json::Object& line, std::string_view key, const std::vector<Repair>& repairs) {
  json::Array list;
  for (const Repair& repair : repairs) list.add(json::Object().add("kind", repair.name()).add("count", repair.count));
  if (!list.empty()) line.add(key, list);
}

bool read_body_member(Value line, const std::string& key, Exchange& exchange) {
  if (key == "request") {
    exchange.request = read_bytes(line, key);
  } else if (key == "stream") {
    exchange.answer = read_text(line, key);
    exchange.streamed = true;
  } else if (key == "response") {
    if (line["stream"].is_filled()) throw Error(R"(an exchange has "response" or "stream", not both)");
    exchange.answer = read_bytes(line, key);
  } else if (key == "forwarded_request") {
    exchange.forwarded_request = read_bytes(line, key);
  } else if (key == "delivered") {
    exchange.delivered = read_bytes(line, key);
  } else if (key == "raw") {
    exchange.raw = read_text(line, key);
  } else if (key == "prompt") {
    exchange.prompt = read_text(line, key);
  } else if (key == "messages_before_serialization") {
    if (!line[key].is_array()) refuse(key, line[key], "a list");
    exchange.messages_before_serialization = on_one_line(line[key]);
  } else {
    return false;
  }
  return true;
}

bool read_small_member(const std::string& key, Value value, Exchange& exchange) {
  constexpr std::int64_t kLargestStatus = 999;
  if (key == "url") {
    exchange.url = read_string(key, value);
  } else if (key == "method") {
    exchange.method = read_string(key, value);
  } else if (key == "status") {
    if (read_count(key, value) > kLargestStatus) refuse(key, value, "an HTTP status");
    exchange.status = static_cast<int>(read_count(key, value));
  } else if (key == "request_headers" || key == "response_headers") {
    if (!value.is_object()) refuse(key, value, "an object");
    (key == "request_headers" ? exchange.request_headers : exchange.response_headers) = read_headers(value);
  } else if (key == "ended") {
    exchange.ended = read_ended(value);
  } else if (key == "error") {
    exchange.error = value.string_or_raw();
  } else if (key == "started") {
    exchange.started = parse_time(value.string());
    if (!exchange.started) refuse(key, value, "a time such as 2027-01-02T10:00:00Z");
  } else if (key == "duration_us") {
    exchange.duration = Micros(read_count(key, value));
  } else if (key == "arrivals") {
    exchange.arrivals = read_arrivals(value);
  } else if (key == "raw_unavailable") {
    exchange.raw_unavailable = read_string(key, value);
  } else if (key == "raw_tokens") {
    exchange.raw_tokens = read_count(key, value);
  } else if (key == "dropped") {
    if (!value.is_array()) refuse(key, value, "a list");
    for (const Value name : value.items()) exchange.dropped.push_back(read_string(key, name));
  } else if (key == "lacks") {
    exchange.lacks = {value["request"].is_true(), value["tools"].is_true(), value["answer"].is_true()};
  } else if (key == "caller") {
    exchange.caller = read_string(key, value);
  } else {
    return read_repair_member(key, value, exchange) || key == "type";
  }
  return true;
}

Exchange read_exchange(Value line) {
  if (!line["url"].is_set()) throw Error(R"(a trace line has a "type", or is an exchange and has a "url")");
  Exchange exchange;
  for (const json::Member member : line.members()) {
    const std::string key = member.key.string();
    const bool is_encoded_twin = key.ends_with(kBase64Suffix) &&
                                 line[std::string_view(key).substr(0, key.size() - kBase64Suffix.size())].is_set();
    if (!member.value.is_set() || is_encoded_twin) continue;
    if (read_small_member(key, member.value, exchange) || read_body_member(line, key, exchange)) continue;
    if (!exchange.other_members.empty()) exchange.other_members += ',';
    exchange.other_members.append(member.key.raw()).append(":").append(on_one_line(member.value));
  }
  return exchange;
}

Note read_note(Value line) {
  const Value type = line["type"];
  Note note{.json = on_one_line(line)};
  if (type.is("environment")) note.kind = Note::Kind::environment;
  if (type.is("end")) note.kind = Note::Kind::end;
  if (type.is("server_log")) {
    note.kind = Note::Kind::server_log;
    if (!line["text"].is_string()) throw Error(R"(a server_log line needs "text", a string)");
  }
  if (type.is("client_event")) {
    note.kind = Note::Kind::client_event;
    if (!ClientEvent::from(note)) {
      throw Error(R"("event" must be received, permission_denied, schema_rejected, dispatched or result)");
    }
  }
  return note;
}

void add_text(json::Object& line, std::string_view key, std::string_view bytes) {
  line.add(key, bytes);
  if (!is_utf8(bytes)) line.add(fmt::format("{}{}", key, kBase64Suffix), to_base64(bytes));
}

/// A body is written as JSON only where reading it back is sure to give the same bytes.
void add_body(json::Object& line, std::string_view key, std::string_view bytes) {
  if (bytes.starts_with('{') && bytes.ends_with('}') && !contains(bytes, "\n") && !contains(bytes, "\r") &&
      json::is_portable(bytes)) {
    line.add(key, json::Raw{bytes});
  } else {
    add_text(line, key, bytes);
  }
}

void add_summary(json::Object& line, const Exchange& exchange) {
  line.add("url", exchange.url);
  if (exchange.method != "POST") line.add("method", exchange.method);
  if (exchange.status) line.add("status", *exchange.status);
  line.add_filled("ended", name_of(exchange.ended)).add_filled("error", exchange.error);
  if (exchange.duration) line.add("duration_us", exchange.duration->count());
  line.add_filled("caller", exchange.caller);
  line.add_filled("raw_unavailable", exchange.raw_unavailable);
  if (exchange.raw_tokens) line.add("raw_tokens", *exchange.raw_tokens);
  if (const Lacks& lacks = exchange.lacks; lacks != Lacks{})
    line.add("lacks",
             json::Object().add("request", lacks.request).add("tools", lacks.tools).add("answer", lacks.answer));
  json::Array dropped;
  for (const std::string& name : exchange.dropped) dropped.add(name);
  if (!dropped.empty()) line.add("dropped", dropped);
  add_repairs(line, "repairs", exchange.repairs);
  add_repairs(line, "withdrawn", exchange.withdrawn);
  if (exchange.withdrawn_for_size) line.add("withdrawn_for_size", true);
  line.add_filled("first_refusal", exchange.first_refusal);
  if (!exchange.response_headers.empty()) {
    line.add("response_headers", json::Raw{write_headers(exchange.response_headers)});
  }
}

std::string with_other_members(json::Object& line, const Exchange& exchange) {
  std::string text = line.take();
  if (!exchange.other_members.empty()) text.insert(text.size() - 1, "," + exchange.other_members);
  return text;
}

std::string write_exchange(const Exchange& exchange) {
  json::Object line;
  line.add("type", "exchange");
  if (exchange.started) line.add("started", format_time(*exchange.started));
  add_summary(line, exchange);
  if (!exchange.request_headers.empty())
    line.add("request_headers", json::Raw{write_headers(exchange.request_headers)});
  add_body(line, "request", exchange.request);
  if (exchange.streamed) {
    add_text(line, "stream", exchange.answer);
  } else if (exchange.status || !exchange.answer.empty()) {
    add_body(line, "response", exchange.answer);
  }
  if (exchange.forwarded_request) add_body(line, "forwarded_request", *exchange.forwarded_request);
  if (exchange.delivered) add_body(line, "delivered", *exchange.delivered);
  if (exchange.raw) add_text(line, "raw", *exchange.raw);
  if (exchange.prompt) add_text(line, "prompt", *exchange.prompt);
  if (const auto& messages = exchange.messages_before_serialization) {
    line.add("messages_before_serialization", json::Raw{*messages});
  }
  json::Array arrivals;
  for (const Arrival& arrival : exchange.arrivals)
    arrivals.add(json::Array().add(arrival.after.count()).add(arrival.bytes));
  if (!arrivals.empty()) line.add("arrivals", arrivals);
  return with_other_members(line, exchange);
}

}  // namespace

Line read_line(Value object) {
  if (!object.is_object()) throw Error("a trace line must be a JSON object");
  const Value type = object["type"];
  if (!type.is_set() || type.is("exchange")) return read_exchange(object);
  if (!type.is_string()) refuse("type", type, "a string");
  return read_note(object);
}

std::string write_line(const Line& line) {
  const auto* exchange = std::get_if<Exchange>(&line);
  return exchange != nullptr ? write_exchange(*exchange) : std::get<Note>(line).json;
}

std::string write_summary(const Exchange& exchange) {
  json::Object line;
  add_summary(line, exchange);
  return with_other_members(line, exchange);
}

std::string write_headers(const Headers& headers) {
  json::Object object;
  for (const Header& field : headers) object.add(field.name, field.value);
  return object.take();
}

Headers read_headers(Value object) {
  Headers headers;
  for (const json::Member member : object.members()) {
    headers.push_back({lower(member.key.string()), member.value.string_or_raw()});
  }
  return headers;
}

std::string on_one_line(Value value) {
  std::string text(value.raw());
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return text;
}

}  // namespace tooltrace::trace
