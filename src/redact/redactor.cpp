#include "redact/redactor.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "dsml/written.hpp"
#include "json/write.hpp"
#include "redact/prompt.hpp"
#include "redact/stream.hpp"
#include "trace/credentials.hpp"
#include "trace/reading.hpp"

namespace tooltrace::redact {
namespace {

using json::Value;

constexpr std::size_t kReaderBudget = std::size_t{48} << 20U;

bool tells_of_software(std::string_view header) {
  constexpr auto kStarts =
      std::to_array<std::string_view>({"accept", "anthropic-", "connection", "content-", "originator", "retry-after",
                                       "server", "transfer-encoding", "user-agent", "x-stainless-", "x-tooltrace-"});
  if (header == "x-app") return true;
  return header != "accept-language" && !header.ends_with("-id") &&
         std::ranges::any_of(kStarts, [header](std::string_view start) { return header.starts_with(start); });
}

}  // namespace

Redactor::Redactor(Kinds kept) : placeholders_(kept), reader_(kReaderBudget, placeholders_.digest_of("").low) {}

Headers Redactor::headers(const Headers& source) {
  Headers out;
  for (const auto& [name, value] : source) {
    if (name == "content-length" || trace::is_credential_name(name)) continue;
    const bool is_public = is_version(value) && value.size() < 16;
    std::string shown = placeholders_.text(value, name.ends_with("id") ? kPrivate : kSetup);
    if (tells_of_software(name) && !placeholders_.keeps(kSetup))
      shown = is_public ? value : public_phrases(value, placeholders_);
    out.push_back({placeholders_.keeps(kSetup) ? name : placeholders_.label(name), std::move(shown)});
  }
  return out;
}

std::string Redactor::request(Protocol protocol, const std::string& body) {
  const protocol::Cut cut = reader_.cut(protocol, body);
  calls_.learn(reader_.read(protocol, body, cut).tools);
  return bodies_.request(body, cut);
}

std::string Redactor::answer(const trace::Exchange& source, std::string_view body,
                             std::vector<trace::Arrival>& arrivals) {
  if (source.streamed) return redact_stream(body, arrivals, bodies_);
  arrivals.clear();
  return bodies_.whole(body, !source.was_accepted());
}

trace::Exchange Redactor::exchange(const trace::Exchange& source) {
  const Protocol protocol =
      source.protocol().value_or(source.url.ends_with("count_tokens") ? Protocol::messages : Protocol::chat);
  trace::Exchange out{.method = source.method.size() <= 7 && is_identifier(source.method) ? source.method : "OTHER",
                      .url = url(source.url),
                      .request_headers = headers(source.request_headers),
                      .request = request(protocol, source.request),
                      .status = source.status,
                      .response_headers = headers(source.response_headers),
                      .streamed = source.streamed,
                      .ended = source.ended,
                      .error = speech_.of_server(source.error),
                      .started = source.started,
                      .duration = source.duration,
                      .arrivals = source.arrivals,
                      .caller = placeholders_.text(source.caller),
                      .raw_tokens = source.raw_tokens,
                      .raw_unavailable = own_sentence(source.raw_unavailable),
                      .repairs = source.repairs,
                      .withdrawn = source.withdrawn,
                      .withdrawn_for_size = source.withdrawn_for_size,
                      .first_refusal = speech_.of_server(source.first_refusal),
                      .lacks = source.lacks};
  if (source.forwarded_request) out.forwarded_request = request(protocol, *source.forwarded_request);
  if (const auto& messages = source.messages_before_serialization)
    out.messages_before_serialization = bodies_.whole(*messages);
  const Message turn = trace::read_answer(protocol, source, source.delivered.value_or(source.answer)).message;
  for (const Call& call : turn.calls) speech_.note_call(call);
  const dsml::Written leaked = dsml::read_leaked(turn.reasoning.text, turn.text, calls_.tools());
  if (!leaked.empty() && leaked.is_quotation(dsml::RequestEchoes(reader_.read(protocol, source.request)))) {
    speech_.note_quoting(leaked.text);
    if (source.raw && turn.calls.empty()) speech_.note_quoting(*source.raw);
  }
  out.answer = answer(source, source.answer, out.arrivals);
  if (std::vector<trace::Arrival> none; source.delivered) out.delivered = answer(source, *source.delivered, none);
  // Without a mark, it is not known whether the model was still thinking.
  if (source.raw) out.raw = speech_.of_model(*source.raw, kReasoning | kAnswers);
  if (source.prompt) {
    out.prompt = redact_prompt(
        *source.prompt, reader_.read(protocol, source.forwarded_request.value_or(source.request)),
        reader_.read(protocol, out.forwarded_request.value_or(out.request)), placeholders_, speech_, bodies_);
  }
  for (const std::string& name : source.dropped) out.dropped.push_back(public_phrases(name, placeholders_));
  if (!source.other_members.empty()) {
    const std::string others = "{" + source.other_members + "}";
    const json::Document document(others);
    const std::string shape = bodies_.unknown(document.root());
    out.other_members = shape.substr(1, shape.size() - 2);
  }
  return out;
}

std::string Redactor::member_of_event(const trace::ClientEvent& event, const std::string& key, Value value) {
  if (key == "arguments")
    return value.is_string() ? json::quote(calls_.arguments(value.string())) : calls_.arguments(value.raw());
  if (key == "event") return std::string(value.raw());
  if (!value.is_string()) return bodies_.unknown(value);
  const std::string text = value.string();
  if (key == "call_id") return json::quote(speech_.id(text));
  if (key == "name") return json::quote(calls_.tool_name(text));
  if (key != "detail") return bodies_.unknown(value);
  if (event.kind == trace::ClientEvent::Kind::received) return json::quote(speech_.of_command(text));
  if (event.kind == trace::ClientEvent::Kind::result) speech_.note_result(text);
  return json::quote(speech_.of_tool(text));
}

std::string Redactor::member_of_environment(const std::string& key, Value value) {
  if (key == "launch_flags" && value.is_array()) {
    std::string words;
    for (const Value word : value.items()) words += word.string_or_raw() + " ";
    return json::quote(redact_launch_flags(trim(words), placeholders_));
  }
  if (key == "quantization" && value.is_object()) {
    json::Object sizes;
    for (const json::Member type : value.members())
      sizes.add(redact_stated_name(type.key.string(), placeholders_), type.value.integer().value_or(0));
    return sizes.take();
  }
  if (!value.is_string()) return bodies_.unknown(value);
  const std::string text = value.string();
  if (key == "launch_flags") return json::quote(redact_launch_flags(text, placeholders_));
  if (key == "server") return json::quote(public_phrases(text, placeholders_));
  const bool is_revision = key.ends_with("revision") || key.ends_with("sha256") || key.ends_with("version");
  constexpr auto kNames =
      std::to_array<std::string_view>({"model", "model_repository", "artifact", "artifact_repository", "architecture",
                                       "quantization", "quantization_method", "encoder", "dsml", "client"});
  if (!is_revision && std::ranges::count(kNames, key) == 0) return json::quote(placeholders_.text(text, kSetup));
  const std::string shown = redact_stated_name(text, placeholders_);
  if (key == "model") bodies_.allow_model(text, shown);
  return json::quote(shown);
}

trace::Note Redactor::note(const trace::Note& source) {
  using Kind = trace::Note::Kind;
  const json::Document line(source.json);
  const std::optional<trace::ClientEvent> event = trace::ClientEvent::from(source);
  json::Object out;
  for (const json::Member member : line.root().members()) {
    const std::string key = member.key.string();
    std::string value;
    if (key == "type") {
      value = json::quote(source.kind == Kind::unknown ? placeholders_.of(member.value.raw()) : member.value.string());
    } else if (source.kind == Kind::client_event && event) {
      value = member_of_event(*event, key, member.value);
    } else if (source.kind == Kind::environment) {
      value = member_of_environment(key, member.value);
    } else if (source.kind == Kind::server_log && key == "text") {
      value = json::quote(speech_.of_server(member.value.string()));
    } else {
      value = bodies_.unknown(member.value);
    }
    out.add(placeholders_.label(key), json::Raw{value});
  }
  return {source.kind, out.take()};
}

trace::Line Redactor::line(const trace::Line& line) {
  if (const auto* const source = std::get_if<trace::Exchange>(&line)) return exchange(*source);
  return note(std::get<trace::Note>(line));
}

}  // namespace tooltrace::redact
