#include "redact/body.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <unordered_set>

#include "json/string.hpp"
#include "json/write.hpp"
#include "redact/vocabulary.hpp"

namespace tooltrace::redact {
namespace {

using json::Value;

/// For what would give text away even as placeholders, such as a string for each token.
constexpr std::string_view kRemoved = R"("redacted")";

using Keys = std::unordered_set<std::string_view>;

const Keys& containers() {
  static const Keys kKeys = {"allowed_tools",
                             "cache_control",
                             "chat_template_kwargs",
                             "choices",
                             "completion_tokens_details",
                             "content",
                             "content_block",
                             "context_management",
                             "custom",
                             "data",
                             "delta",
                             "edits",
                             "error",
                             "extra_body",
                             "format",
                             "function",
                             "function_call",
                             "include",
                             "incomplete_details",
                             "input",
                             "input_tokens_details",
                             "item",
                             "json_schema",
                             "message",
                             "messages",
                             "output",
                             "output_config",
                             "output_tokens_details",
                             "part",
                             "prompt_tokens_details",
                             "reasoning",
                             "reasoning_details",
                             "response",
                             "response_format",
                             "stop",
                             "stop_sequences",
                             "stream_options",
                             "summary",
                             "system",
                             "text",
                             "thinking",
                             "thread",
                             "timings",
                             "tool_calls",
                             "tool_choice",
                             "tools",
                             "usage"};
  return kKeys;
}

Meaning meaning_of_key(std::string_view key, Meaning speaker) {
  static const auto kMeanings = [] {
    std::unordered_map<std::string_view, Meaning> meanings;
    const auto add = [&](Meaning meaning, std::initializer_list<std::string_view> keys) {
      for (const std::string_view each : keys) meanings[each] = meaning;
    };
    add(Meaning::label, {"type",
                         "role",
                         "object",
                         "status",
                         "finish_reason",
                         "native_finish_reason",
                         "stop_reason",
                         "matched_stop",
                         "reason",
                         "code",
                         "param",
                         "effort",
                         "reasoning_effort",
                         "reasoning_format",
                         "tool_choice",
                         "mode",
                         "format",
                         "verbosity",
                         "service_tier",
                         "include",
                         "provider",
                         "provider_name",
                         "display",
                         "owned_by",
                         "keep"});
    add(Meaning::version, {"system_fingerprint", "version"});
    add(Meaning::model, {"model"});
    add(Meaning::id,
        {"id", "call_id", "tool_call_id", "tool_use_id", "item_id", "previous_response_id", "previous_message_id"});
    add(Meaning::name, {"name", "tool_name", "namespace"});
    add(Meaning::prompt, {"system", "instructions", "description", "input", "prompt"});
    add(Meaning::answer, {"refusal", "stop", "stop_sequence", "stop_sequences"});
    add(Meaning::reasoning, {"reasoning", "reasoning_content", "thinking", "summary"});
    add(Meaning::arguments, {"arguments", "partial_json"});
    add(Meaning::error, {"error"});
    return meanings;
  }();
  if (key == "content" || key == "text" || key == "output" || key == "delta") return speaker;
  // Ollama's holds the reasoning as plain text. That of a compaction item may hold the whole conversation.
  if (key == "encrypted_content" && speaker == Meaning::reasoning) return speaker;
  const auto found = kMeanings.find(key);
  return found == kMeanings.end() ? Meaning::unknown : found->second;
}

std::optional<Meaning> speaker_of(Value object) {
  if (const Value role = object["role"]; role.is_string()) {
    if (role.is("assistant")) return Meaning::answer;
    return role.is("tool") || role.is("function") ? Meaning::result : Meaning::prompt;
  }
  const std::string type = object["type"].string();
  if (type == "tool_result" || type.ends_with("_output")) return Meaning::result;
  if (contains(type, "reasoning") || contains(type, "thinking")) return Meaning::reasoning;
  if (contains(type, "_arguments.") || contains(type, "_call_input.")) return Meaning::arguments;
  return type.ends_with("output_text") ? std::optional(Meaning::answer) : std::nullopt;
}

bool holds_tokens(std::string_view key, Value value) {
  return value.is_filled() &&
         (contains(key, "logprobs") || key.ends_with("token_ids") || key == "completion_probabilities" ||
          key == "__verbose" || key == "meta_info" || key == "logit_bias" ||
          (value.is_array() && (key.ends_with("tokens") || value.at(0).type() == json::Type::number)));
}

bool holds_arguments(Value object, std::string_view key) {
  if (key == "arguments" || key == "action") return true;
  const std::string type = object["type"].string();
  return key == "input" && (type.ends_with("tool_use") || contains(type, "tool_call") || object["name"].is_string());
}

/// A tool's output may be JSON of its own, in place of a block of content.
bool is_known_block(Value object) {
  static const LazyRE2 kTypes = {
      R"((input_|output_|summary_|reasoning_)?text|(redacted_)?thinking|reasoning|refusal|message|\w*tool_(use|result|reference)|\w+_(call|output))"};
  if (object["type"].exists()) return RE2::FullMatch(object["type"].string(), *kTypes);
  return object["text"].exists() && object.size() == (object["cache_control"].exists() ? 2 : 1);
}

/// A number of the protocol's own. Any other may be the user's data, whatever its key is called.
bool is_protocol_number(std::string_view key, std::string_view digits) {
  static const LazyRE2 kKeys = {
      R"((\w+_)?(index|tokens|penalty|budget|cost|ms|n)|\w+_per_second|(created|completed)(_at)?|sequence_number|)"
      R"(temperature|top_k|(top|min|typical)_p|top_logprobs|seed|n_predict|reasoning_effort|max_tool_calls|n_ctx)"};
  if (key == "code" || key == "status" || key == "status_code") return digits.size() <= 4;
  return is_label(key) && RE2::FullMatch(std::string(key), *kKeys);
}

/// Whether the `name` of `object`, which is the value of `key`, is that of a tool.
bool names_tool(Value object, std::string_view key) {
  static const LazyRE2 kHolders = {"function|custom|tools|tool_choice|function_call"};
  static const LazyRE2 kTypes = {R"(\w*tool_use|\w+_call(_output)?|response\..*)"};
  return RE2::FullMatch(std::string(key), *kHolders) || RE2::FullMatch(object["type"].string(), *kTypes) ||
         object["role"].is("tool") || object["role"].is("function") || object["parameters"].is_object();
}

/// A field that some client or server has added, such as `reasoning_opaque`.
bool is_field_name(std::string_view key) {
  constexpr std::size_t kLongest = 40;
  return key.size() <= kLongest && std::ranges::all_of(key, [](char c) { return (c >= 'a' && c <= 'z') || c == '_'; });
}

}  // namespace

std::string Bodies::string(std::string_view text, Meaning meaning) {
  switch (meaning) {
    case Meaning::label:
      return placeholders_.label(text);
    case Meaning::version:
      return is_version(text) ? std::string(text) : placeholders_.label(text);
    case Meaning::model:
      if (const auto stated = models_.find(text); stated != models_.end()) return stated->second;
      return placeholders_.keeps(kSetup) ? placeholders_.without_keys(text) : public_phrases(text, placeholders_);
    case Meaning::id:
      return speech_.id(text);
    case Meaning::name:
      return calls_.tool_name(text);
    case Meaning::prompt:
      return speech_.of_user(text);
    case Meaning::answer:
      return speech_.of_model(text, kAnswers);
    case Meaning::reasoning:
      return speech_.of_model(text, kReasoning);
    case Meaning::arguments:
      return calls_.arguments(text);
    case Meaning::result:
      return speech_.of_tool(text);
    case Meaning::error:
      // A router nests its provider's error as a string.
      return text.starts_with('{') && !json::Document(text).error() ? whole(text, true) : speech_.of_server(text);
    default:
      return placeholders_.text(text);
  }
}

void Bodies::write_string(Value value, Meaning meaning, std::string_view key, const Place& place, std::string& out) {
  const bool is_text = meaning == Meaning::unknown || meaning >= Meaning::prompt;
  if (is_text && on_piece_ != nullptr && (place.is_delta || (place.is_event && key == "delta"))) {
    (*on_piece_)(place.lane + std::string(meaning == Meaning::arguments ? "arguments" : key), meaning, value, out);
  } else if (meaning == Meaning::unknown && place.is_event && value.is_filled()) {
    out += kRemoved;
  } else {
    json::append_quoted(out, string(value.string(), meaning));
  }
}

void Bodies::write(Value value, std::string_view key, const Place& place, std::string& out) {
  if (value.is_object()) {
    write_object(value, key, place, out);
  } else if (value.is_array()) {
    out += '[';
    for (const Value item : value.items()) {
      if (out.back() != '[') out += ',';
      write(item, key, place, out);
    }
    out += ']';
  } else if (value.is_string()) {
    Meaning meaning = place.is_foreign && key != "type" ? Meaning::unknown : meaning_of_key(key, place.speaker);
    if (meaning == Meaning::version && place.speaker == Meaning::result) meaning = Meaning::unknown;
    const bool is_complaint = place.is_error && (meaning == Meaning::unknown || key == "param");
    write_string(value, is_complaint ? Meaning::error : meaning, key, place, out);
  } else if (value.type() != json::Type::number) {
    out += value.raw();
  } else {
    const bool stays = !place.is_foreign && place.speaker != Meaning::result && is_protocol_number(key, value.raw());
    out += stays ? std::string(value.raw()) : calls_.number(value.raw());
  }
}

void Bodies::enter(Value object, std::string_view key, Place& place) {
  if (const std::optional<Meaning> speaker = speaker_of(object)) place.speaker = *speaker;
  if (key == "reasoning_details") place.speaker = Meaning::reasoning;
  place.is_error = place.is_error || key == "error" || object["type"].is("error") || object["object"].is("error");
  place.is_foreign = place.is_foreign || ((key == "content" || key == "output") && !is_known_block(object));
  if (!place.is_event) return;
  place.is_delta = place.is_delta || key == "delta" || key == "content_block";
  for (const std::string_view part : {"index", "item_id", "output_index", "content_index", "summary_index"})
    place.lane.append(object[part].raw()) += '/';
  if (key.empty() && object["delta"].is_string()) place.lane += object["type"].raw();
  if (key == "delta" || key == "content_block") place.lane.resize(place.lane.find_last_not_of('/') + 1);
  if (key != "tool_calls") return;
  // Some servers give every call the index 0.
  std::string& open_call = open_calls_[place.lane];
  if (object["id"].is_filled() && object["function"]["name"].is_filled()) open_call = object["id"].raw();
  place.lane += open_call;
}

void Bodies::write_member(Value object, const std::string& key, Value value, const Place& place, std::string& out) {
  if (place.is_foreign && !holds_tokens(key, value)) {
    write(value, key, place, out);
    return;
  }
  if (holds_tokens(key, value)) {
    out += kRemoved;
  } else if (holds_arguments(object, key)) {
    if (value.is_string()) write_string(value, Meaning::arguments, key, place, out);
    if (!value.is_string()) out += calls_.arguments(value.raw());
  } else if (key == "parameters" || key.ends_with("put_schema") || key == "schema") {
    out += calls_.schema(value);
  } else if (key == "output" && object["type"].string().ends_with("_call")) {
    write(value, key, {.speaker = Meaning::result}, out);
  } else if ((value.is_object() || value.is_array()) && !containers().contains(key) &&
             !(place.is_error && key == "metadata")) {
    Place foreign = place;
    foreign.is_foreign = true;
    write(value, key, foreign, out);
  } else {
    write(value, key, place, out);
  }
}

void Bodies::write_object(Value object, std::string_view key, Place place, std::string& out) {
  enter(object, key, place);
  const bool has_own_fields =
      !place.is_foreign && (key.empty() || key == "delta" || key == "choices" || object["role"].is_string());
  out += '{';
  for (const json::Member member : object.members()) {
    if (out.back() != '{') out += ',';
    const std::string name = member.key.string();
    json::append_quoted(out, has_own_fields && is_field_name(name) ? name : placeholders_.label(name));
    out += ':';
    if (name == "name" && !names_tool(object, key)) {
      out += unknown(member.value);
    } else {
      write_member(object, name, member.value, place, out);
    }
  }
  out += '}';
}

std::string Bodies::whole(std::string_view body, bool is_error) {
  const json::Document document(body);
  if (document.error()) {
    if (is_error) return speech_.of_server(body);
    // The shape of the arguments' redaction keeps the least, and keeps the syntax error.
    Placeholders nothing_kept(0);
    return Calls(nothing_kept).arguments(body);
  }
  std::string out;
  write(document.root(), "", {.speaker = Meaning::answer, .is_error = is_error}, out);
  return out;
}

std::string Bodies::member_of_request(std::string_view json, const std::string& key, std::optional<Digest> digest) {
  if (const auto known = digest ? pieces_.find(*digest) : pieces_.end(); known != pieces_.end()) return known->second;
  const json::Document document(json);
  if (document.error()) return whole(json);
  std::string out;
  write_member({}, key, document.root(), {}, out);
  if (digest) pieces_.emplace(*digest, out);
  return out;
}

std::string Bodies::request(const std::string& body, const protocol::Cut& cut) {
  if (!cut.is_object) return whole(body);
  json::Object out;
  for (const protocol::Cut::Part& part : cut.members) {
    const std::string name = is_field_name(part.key) ? part.key : placeholders_.label(part.key);
    if (cut.items.empty() || cut.items[0].begin < part.value.begin || cut.items[0].begin >= part.value.end) {
      const auto digest = part.piece ? std::optional(cut.pieces[*part.piece].digest) : std::nullopt;
      out.add(name, json::Raw{member_of_request(part.value.in(body), part.key, digest)});
      continue;
    }
    json::Array items;
    for (std::size_t index = 0; index < cut.items.size(); ++index)
      items.add(json::Raw{
          member_of_request(cut.items[index].in(body), "messages", cut.pieces[cut.first_item_piece + index].digest)});
    out.add(name, items);
  }
  return out.take();
}

void Bodies::event(Value data, const OnPiece& on_piece, std::string& out) {
  on_piece_ = &on_piece;
  write(data, "", {.speaker = Meaning::answer, .is_event = true}, out);
  on_piece_ = nullptr;
}

std::string Bodies::unknown(Value value) {
  std::string out;
  write(value, "", {.is_foreign = true}, out);
  return out;
}

}  // namespace tooltrace::redact
