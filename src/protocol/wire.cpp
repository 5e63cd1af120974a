#include "protocol/wire.hpp"

#include "json/write.hpp"
#include "support/text.hpp"

namespace tooltrace::protocol {

std::optional<StreamDecoder::Growth> StreamDecoder::decode(json::Value event) {
  effects_ = 0;
  if (std::optional<std::string> error = error_in(event)) {
    answer_.readable = true;
    if (!answer_.error) answer_.error = std::move(error);
  }
  on_event(event);
  return effects_ == 1 ? std::optional(growth_) : std::nullopt;
}

void StreamDecoder::grow(std::string& target, json::Value source) {
  if (!source.is_string() || !source.is_filled()) return;
  source.append_to(target);
  growth_ = {source, &target};
  ++effects_;
}

const Wire& wire_of(Protocol protocol) {
  if (protocol == Protocol::chat) return kChat;
  return protocol == Protocol::messages ? kMessages : kResponses;
}

std::optional<Protocol> protocol_named(std::string_view name) {
  for (const Protocol protocol : {Protocol::chat, Protocol::messages, Protocol::responses}) {
    if (name == wire_of(protocol).name) return protocol;
  }
  return std::nullopt;
}

std::optional<Protocol> protocol_of(std::string_view url) {
  std::string_view path = url.substr(0, url.find('?'));
  while (path.ends_with('/')) path.remove_suffix(1);
  for (const Protocol protocol : {Protocol::chat, Protocol::messages, Protocol::responses}) {
    if (path.ends_with(wire_of(protocol).route)) return protocol;
  }
  return std::nullopt;
}

Role role_from(json::Value role) {
  if (role.is("assistant")) return Role::assistant;
  if (role.is("user")) return Role::user;
  if (role.is("tool") || role.is("function")) return Role::tool;
  return role.is("system") || role.is("developer") || role.is("latest_reminder") ? Role::system : Role::other;
}

void read_content_block(json::Value block, Message& message) {
  const json::Value text = block.is_string() ? block : block["text"];
  if (text.is_string()) {
    message.add_block(text.string());
  } else if (const json::Value refusal = block["refusal"]; refusal.is_string()) {
    message.add_block(refusal.string());
  } else if (block["type"].is("tool_reference")) {
    message.add_block("The tool " + block["tool_name"].string() + " is now available.");
  } else {
    message.media.push_back({block["type"].is_filled() ? block["type"].string() : "untyped",
                             message.text.size() + (2 * message.block_ends.size())});
    if (message.foreign_content.empty()) message.foreign_content = message.media.back().type;
    for (const json::Member member : block.members()) {
      if (!member.key.is("cache_control")) message.attachments += json::meaning(member.value);
    }
  }
}

void read_content(json::Value content, Message& message) {
  if (content.type() == json::Type::null) {
    message.content = Presence::null;
  } else if (content.is_array()) {
    for (const json::Value block : content.items()) read_content_block(block, message);
  } else if (content.exists()) {
    message.content = Presence::present;
    message.text = content.string_or_raw();
  }
}

void read_result(json::Value call_id, json::Value content, Message& message) {
  Message holder;
  read_content(content, holder);
  message.results.push_back(
      {call_id.string_or_raw(), holder.block_ends.empty() ? std::move(holder.text) : holder.blocks_apart()});
  message.results.back().media = std::move(holder.media);
  if (message.foreign_content.empty()) message.foreign_content = std::move(holder.foreign_content);
}

std::optional<std::string> error_in(json::Value body) {
  json::Value error;
  for (const json::Member member : body.members()) {
    if (member.key.is("error") && member.value.is_filled()) error = member.value;
    if (!error.exists() && member.value.is("error") && (member.key.is("object") || member.key.is("type"))) error = body;
  }
  if (!error.exists()) return std::nullopt;
  std::string text = (error["message"].is_filled() ? error["message"] : error).string_or_raw();
  if (const json::Value nested = error["metadata"]["raw"]; nested.is_filled()) {
    const std::string inner = nested.string_or_raw();
    const json::Document document(inner);
    text += ": " + error_in(document.root()).value_or(inner);
  }
  return text;
}

std::string write_error(std::optional<Protocol> protocol, std::string_view type, std::string_view message) {
  json::Object error;
  if (protocol == Protocol::messages) {
    return json::Object().add("type", "error").add("error", error.add("type", type).add("message", message)).take();
  }
  error.add("message", message).add("type", type).add("param", json::kNull).add("code", type);
  return json::Object().add("error", error).take();
}

}  // namespace tooltrace::protocol
