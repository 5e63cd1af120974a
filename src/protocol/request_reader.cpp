#include "protocol/request_reader.hpp"

#include <algorithm>
#include <array>

#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::protocol {
namespace {

// The same bytes mean another thing in each protocol and each place, so these are part of a cache key.
constexpr Hash kSystemText = 10;
constexpr Hash kUserText = 11;
constexpr Hash kJoinedTurn = 12;

/// Members that differ from one request to the next without changing what is asked.
constexpr std::array<std::string_view, 7> kLabels = {"metadata",         "client_metadata",      "user",  "seed",
                                                     "prompt_cache_key", "previous_response_id", "thread"};

Digest extended(Digest chain, Digest next) { return {mix(chain.low, next.low), mix(chain.high, next.high)}; }

std::string tool_named_by(json::Value choice) {
  const std::string name = (choice["function"].exists() ? choice["function"] : choice)["name"].string();
  return qualified_name(choice["namespace"].string(), name);
}

void read_tool_choice(json::Value choice, Request& request) {
  if (choice["allowed_tools"].is_object()) choice = choice["allowed_tools"];
  const json::Value kind = choice.is_object() ? choice[choice["mode"].exists() ? "mode" : "type"] : choice;
  for (const json::Value tool : choice["tools"].items()) request.allowed_tools.push_back(tool_named_by(tool));
  if (choice["disable_parallel_tool_use"].is_true()) request.allows_parallel_calls = false;
  if (std::string name = tool_named_by(choice); !name.empty()) {
    request.tool_choice = ToolChoice::named;
    request.chosen_tool = std::move(name);
  } else if (kind.is("required") || kind.is("any")) {
    request.tool_choice = ToolChoice::required;
  } else if (kind.is("none")) {
    request.tool_choice = ToolChoice::none;
  }
}

void read_thinking(std::string_view key, json::Value value, Request& request) {
  if (key == "thinking" && value["type"].is_string()) request.thinking = !value["type"].is("disabled");
  if (key == "chat_template_kwargs") {
    const json::Value flag = value[value["thinking"].exists() ? "thinking" : "enable_thinking"];
    if (flag.is_set()) request.thinking = flag.is_true();
  }
  json::Value effort = key == "reasoning" || key == "output_config" ? value["effort"] : json::Value();
  if (key == "reasoning_effort") effort = value;
  if (effort.is_set()) request.effort = effort.string_or_raw();
  if (request.thinking) return;
  if (effort.is_string()) request.thinking = !effort.is("none");
  if (key == "reasoning" && value["enabled"].is_set()) request.thinking = value["enabled"].is_true();
}

void read_output_shape(std::string_view key, json::Value value, Request& request) {
  if (key == "parallel_tool_calls" && value.is_false()) request.allows_parallel_calls = false;
  if (key == "stop" || key == "stop_sequences") {
    if (value.is_string()) request.stop_strings.push_back(value.string());
    for (const json::Value stop : value.items()) request.stop_strings.push_back(stop.string());
    std::erase(request.stop_strings, "");
  }
  if (key != "response_format" && key != "text" && key != "output_config") return;
  const json::Value format = key == "response_format" ? value : value["format"];
  const json::Value schema = (format["json_schema"].exists() ? format["json_schema"] : format)["schema"];
  if (schema.is_set() || format["type"].is("json_object"))
    request.response_schema = (schema.is_set() ? schema : format).raw();
}

/// Servers differ in which of two limits they obey. Null is no limit, and neither is llama-server's -1.
void read_token_limit(json::Value value, Request& request) {
  const std::optional<std::int64_t> limit = value.integer();
  if (limit && *limit >= 0) request.max_tokens = std::min(*limit, request.max_tokens.value_or(*limit));
}

Message read_history_item(const Wire& wire, json::Value item) {
  Message message = wire.read_item(item);
  const bool has_unread_part = message.role == Role::other || !message.foreign_content.empty();
  if (has_unread_part && contains(item.raw(), "invoke")) message.unread_json = item.raw();
  return message;
}

void read_setting(std::string_view key, json::Value value, Request& request) {
  if (key == "model") {
    request.model = value.string();
  } else if (key == "stream") {
    request.stream = value.is_true();
  } else if (key == "tool_choice") {
    read_tool_choice(value, request);
  } else if (key == "max_tokens" || key == "max_completion_tokens" || key == "max_output_tokens") {
    read_token_limit(value, request);
  } else if (key == "n") {
    request.wants_several_choices = value.number().value_or(1) > 1;
  } else if (key == "previous_response_id" || key == "conversation" || key == "thread") {
    const json::Value earlier = key == "thread" ? value["previous_message_id"] : value;
    request.continues_on_server = request.continues_on_server || earlier.is_filled();
  } else {
    read_thinking(key, value, request);
    read_output_shape(key, value, request);
  }
}

}  // namespace

template <typename Make>
MessagePtr RequestReader::remembered(Digest key, Hash kind, const Make& make) {
  key.low += kind;
  if (const MessagePtr* known = messages_.find(key)) return *known;
  document_.parse("");
  auto message = std::make_shared<Message>(make());
  message->is_too_deep = document_.is_too_deep();
  message->take_fingerprint();
  const std::size_t weight = message->heap_bytes();
  return messages_.put(key, std::move(message), weight);
}

template <typename Make>
std::shared_ptr<const Toolset> RequestReader::remembered_tools(Digest key, const Make& make) {
  if (const std::shared_ptr<const Toolset>* const known = toolsets_.find(key)) return *known;
  const std::shared_ptr<const Toolset> made = make();
  return toolsets_.put(key, made, made->heap_bytes());
}

void RequestReader::read_member(Request& request, std::string_view body, const Cut& cut, const Cut::Part& part) {
  const std::string_view text = part.value.in(body);
  const bool is_history = part.key == wire_of(request.protocol).history_key;
  if (is_history && !text.starts_with('"')) return;
  if (!part.piece) {
    read_setting(part.key, document_.parse(text), request);
    request.is_too_deep = request.is_too_deep || document_.is_too_deep();
    if (std::ranges::find(kLabels, part.key) == kLabels.end()) request.parameters += hash(text, hash(part.key));
    return;
  }
  const Digest key = cut.pieces[*part.piece].digest;
  if (part.key == "tools") {
    request.tools = remembered_tools(key, [text] { return std::make_shared<const Toolset>(std::string(text)); });
    request.parameters += key.low;
    return;
  }
  const MessagePtr message = remembered(key, is_history ? kUserText : kSystemText, [&] {
    Message made{.role = is_history ? Role::user : Role::system};
    read_content(document_.parse(text), made);
    return made;
  });
  request.history.insert(is_history ? request.history.end() : request.history.begin(), {message, 0, 0});
}

void RequestReader::read_items(Request& request, std::string_view body, const Cut& cut) {
  const Wire& wire = wire_of(request.protocol);
  for (std::uint32_t index = 0; index < cut.items.size(); ++index) {
    const Digest key = cut.pieces[cut.first_item_piece + index].digest;
    const auto decode = [&] { return read_history_item(wire, document_.parse(cut.items[index].in(body))); };
    request.history.push_back({remembered(key, static_cast<Hash>(request.protocol), decode), index});
  }
}

/// A turn is a run of assistant items, and a reasoning item starts a new one.
void RequestReader::join_turns(Request& request, const Cut& cut) {
  std::vector<HistoryEntry>& history = request.history;
  auto kept = history.begin();
  for (auto first = history.begin(); first != history.end(); ++kept) {
    auto last = first + 1;
    while ((*first)->role == Role::assistant && last != history.end() && (*last)->role == Role::assistant &&
           !(*last)->reasoning.is_present()) {
      ++last;
    }
    HistoryEntry entry = *first;
    if (last - first > 1) {
      Digest key;
      for (auto item = first; item != last; ++item)
        key = extended(key, cut.pieces[cut.first_item_piece + item->first_item].digest);
      entry.item_count = static_cast<std::uint32_t>(last - first);
      entry.message = remembered(key, kJoinedTurn, [&] {
        Message turn{.role = Role::assistant};
        for (auto item = first; item != last; ++item) turn.merge(**item);
        return turn;
      });
    }
    *kept = std::move(entry);
    first = last;
  }
  history.erase(kept, history.end());
}

void RequestReader::join_tools(Request& request, std::vector<const Toolset*> sets) {
  sets.insert(sets.begin(), request.tools.get());
  Digest key;
  for (const Toolset* const set : sets) {
    request.is_too_deep = request.is_too_deep || set->is_too_deep();
    key = extended(key, digest(set->text(), seed_));
  }
  request.tools = remembered_tools(key, [&] { return Toolset::join(sets); });
}

Request RequestReader::read(Protocol protocol, std::string_view body, const Cut& cut) {
  Request request{.protocol = protocol, .readable = cut.is_object};
  request.history.reserve(cut.items.size() + 1);
  for (const Cut::Part& part : cut.members) read_member(request, body, cut, part);
  read_items(request, body, cut);
  if (protocol == Protocol::responses) join_turns(request, cut);
  std::vector<const Toolset*> later_tools;
  for (HistoryEntry& entry : request.history) {
    entry.before = request.whole;
    request.is_too_deep = request.is_too_deep || entry->is_too_deep;
    for (const Hash part : entry->fingerprint.parts) request.whole.extend(entry->role, part);
    if (entry->tools) later_tools.push_back(entry->tools.get());
  }
  if (!later_tools.empty()) join_tools(request, std::move(later_tools));
  request.is_too_deep =
      request.is_too_deep || request.tools->is_too_deep() || (!cut.is_object && json::Document(body).is_too_deep());
  return request;
}

Request read_request(Protocol protocol, const std::string& body) { return RequestReader(0, 0).read(protocol, body); }

}  // namespace tooltrace::protocol
