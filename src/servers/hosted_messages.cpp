// Hosted DeepSeek's rules for Anthropic Messages.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "servers/hosted_image.hpp"
#include "servers/hosted_rules.hpp"

namespace tooltrace::servers::hosted {
namespace {

using json::Value;

constexpr std::string_view kNeitherTextNorList = "expected a string or a list";

shape::Shape messages_block_shape() {
  using namespace shape;
  const Shape media_type = one_of({"image/jpeg", "image/jpg", "image/png", "image/gif", "image/webp"});
  const Shape source =
      tagged("type", {{"base64", record({required("media_type", media_type), required("data", text())})},
                      {"url", record({required("url", text())})},
                      {"file", record({required("file_id", text())})}});
  const Variant words = {"text", record({required("text", text())})};
  const Variant image = {"image", record({required("source", source)})};
  const Variant document = {"document", record({required("source", record({nullable("media_type", text())}))})};
  const Shape use = record({required("id", text()), required("name", text()), required("input", anything())});
  const Shape outcome = text_or_list_of(
      tagged("type", {words, image, document, {"tool_reference", record({required("tool_name", text())})}}),
      kNeitherTextNorList);
  const Shape reference = tagged("type", {{"tool_reference", record({required("name", text())})}});
  return tagged(
      "type", {words,
               image,
               document,
               {"thinking", record({nullable("signature", text()), required("thinking", text())})},
               {"server_tool_use", use},
               {"tool_use", use},
               {"tool_result",
                record({required("tool_use_id", text()), nullable("content", outcome), nullable("is_error", flag())})},
               {"web_search_tool_result", record({required("tool_use_id", text()), required("content", anything())})},
               {"tool_addition", record({required("tool", reference)})}});
}

/// A tool with any `type`, even "custom", is taken for one that the server runs.
std::optional<shape::Mismatch> messages_tool_mismatch(Value tool) {
  using namespace shape;
  static const Shape kServers = record({required("type", text()), nullable("name", text())});
  static const Shape kClients =
      record({required("name", text()), nullable("description", text()), nullable("defer_loading", flag())});
  if (tool["type"].exists()) return kServers(tool);
  return tool["name"].exists() ? kClients(tool) : Mismatch{"missing field `name`"};
}

/// A type of block that only one role may have.
struct ReservedBlock {
  std::string_view type;
  std::string_view role;
  /// What follows the message's path in the refusal.
  std::string_view complaint;
};

constexpr auto kReservedBlocks = std::to_array<ReservedBlock>({
    {"thinking", "assistant", ".content: thinking blocks may only be in `assistant` messages"},
    {"tool_use", "assistant", ": `tool_use` blocks can only be in `assistant` messages"},
    {"server_tool_use", "assistant", ": `tool_use` blocks can only be in `assistant` messages"},
    {"web_search_tool_result", "assistant", ": `web_search_tool_result` blocks can only be in `assistant` messages"},
    {"tool_result", "user", ": `tool_result` blocks can only be in `user` messages"},
    {"tool_addition", "system", ": `tool_addition` blocks can only be in `system` messages"},
});

class MessagesCheck {
 public:
  MessagesCheck(Value body, const Context& context) : body_(body), context_(context) {}

  void run() {
    read_tools();
    if (!body_["messages"].is_filled()) refuse("messages: at least one message is required");
    for (const Value message : body_["messages"].items()) {
      check_message(message["role"], message["content"]);
      ++index_;
    }
    require_results(fmt::format("messages.{}:", index_ - 1));
    const bool has_tools = body_["tools"].is_filled();
    check_reasoning(open_turns_, has_tools, "content[].thinking", context_);
    if (has_tools) check_functions(functions_, choice(), context_);
    check_stop(body_["stop_sequences"]);
    check_temperature_and_top_p(body_);
    check_token_limit(body_["max_tokens"], Excess::lowered);
  }

 private:
  void read_tools() {
    std::size_t index = 0;
    std::size_t deferred = 0;
    for (const Value tool : body_["tools"].items()) {
      const std::string path = fmt::format("tools[{}]", index++);
      if (tool["type"].string().starts_with("web_search")) {
        searches_.insert(tool["name"].is_set() ? tool["name"].string() : "web_search");
        continue;
      }
      if (tool["type"].exists()) refuse(path + ": server tools are not supported");
      check_tool_name(tool["name"].string(), path);
      functions_.push_back({tool["name"].string(), tool["input_schema"]});
      if (context_.is_v41 && tool["defer_loading"].is_true()) ++deferred;
    }
    if (deferred > 0 && deferred == functions_.size())
      refuse("tools: at least one tool must have defer_loading=false. All tools cannot be deferred.");
  }

  /// `any` forces nothing, and neither does the name of a web search.
  [[nodiscard]] Choice choice() const {
    const Value given = body_["tool_choice"];
    const std::string name = given["name"].string();
    if (given["type"].is("tool") && !searches_.contains(name)) return {.name = name};
    return {.is_none = given["type"].is("none")};
  }

  [[nodiscard]] bool is_declared(Value name) const {
    return std::ranges::any_of(functions_, [name](const Function& function) { return name.is(function.name); });
  }

  /// `where` starts the refusal. The API spaces it in different ways.
  void require_results(std::string_view where) const {
    if (unanswered_.empty()) return;
    std::string ids;
    std::string_view separator;
    for (const std::string& id : unanswered_) ids.append(std::exchange(separator, ", ")).append(id);
    refuse(fmt::format(
        "{}`tool_use` ids were found without `tool_result` blocks immediately after: {}. Each `tool_use` block must "
        "have a corresponding `tool_result` block in the next message.",
        where, ids));
  }

  void require_results_before_this() const { require_results(fmt::format("messages.{}: ", index_)); }

  void check_message(Value role, Value content) {
    const bool may_hold_results = role.is("user") && content.is_array();
    if (!may_hold_results) require_results_before_this();
    if (content.is_array() && !content.is_filled() && !role.is("system"))
      refuse(fmt::format("messages.{}: all messages must have non-empty content", index_));
    if (role.is("assistant")) open_turns_.emplace_back();
    answered_.clear();
    place_ = 0;
    for (const Value block : content.items()) {
      check_block(role, block);
      ++place_;
    }
    if (may_hold_results) require_results(fmt::format("messages.{}:", index_ - 1));
    // For V4, a system message in the list becomes a user's.
    if (role.is("user") ? content.is_string() : role.is("system") && !context_.is_v41 && has_text(content))
      open_turns_.clear();
  }

  /// Whether the blocks, joined by blank lines, come to any text.
  static bool has_text(Value content) {
    std::size_t blocks = 0;
    for (const Value block : content.items()) {
      if (block["type"].is("tool_addition")) continue;
      if (++blocks > 1 || !block["text"].is("")) return true;
    }
    return content.is_string() && content.is_filled();
  }

  void check_block(Value role, Value block) {
    const Value type = block["type"];
    const auto* const reserved =
        std::ranges::find_if(kReservedBlocks, [type](const ReservedBlock& each) { return type.is(each.type); });
    if (reserved == kReservedBlocks.end()) {
      check_text_or_media(role, block);
    } else if (!role.is(reserved->role)) {
      refuse(fmt::format("messages.{}{}", index_, reserved->complaint));
    } else if (type.is("thinking")) {
      open_turns_.back().has_reasoning = true;
    } else if (type.is("tool_use")) {
      if (!unanswered_.insert(block["id"].string()).second) refuse(block_path() + ": `tool_use` ids must be unique");
      open_turns_.back().add_call(block["id"].string());
    } else if (type.is("tool_result")) {
      check_result(block);
    } else if (type.is("tool_addition") && !is_declared(block["tool"]["name"])) {
      refuse(fmt::format("{}: `tool_addition` references unknown tool '{}'", block_path(),
                         block["tool"]["name"].string()));
    }
  }

  void check_text_or_media(Value role, Value block) {
    if (role.is("user")) {
      require_results_before_this();
      open_turns_.clear();
    } else {
      require_results(fmt::format("messages.{}.{}: ", index_, place_));
    }
    if (!context_.is_v41 || !block["type"].is("image")) return;
    check_image_source(block["source"], fmt::format("messages.{}.content[{}]", index_, place_));
    if (role.is("assistant")) refuse("Image in assistant message is unsupported");
  }

  void check_result(Value block) {
    const std::string id = block["tool_use_id"].string();
    if (!answered_.insert(id).second) {
      refuse(fmt::format("{}: each tool_use must have a single result. Found multiple `tool_result` blocks with id: {}",
                         block_path(), id));
    }
    if (unanswered_.erase(id) == 0) {
      refuse(fmt::format(
          "unexpected `{}: tool_use_id` found in `tool_result` blocks: {}. Each `tool_result` block must have a "
          "corresponding `tool_use` block in the previous message.",
          block_path(), id));
    }
    for (const Value part : block["content"].items()) {
      if (part["type"].is("tool_reference") && !is_declared(part["tool_name"]))
        refuse(fmt::format("{}: tool reference '{}' not found in available tools", block_path(),
                           part["tool_name"].string()));
    }
    std::size_t place = 0;
    for (const Value part : block["content"].items()) {
      if (context_.is_v41 && part["type"].is("image"))
        check_image_source(part["source"], fmt::format("{}.tool_result.content[{}]", block_path(), place));
      ++place;
    }
  }

  [[nodiscard]] std::string block_path() const { return fmt::format("messages.{}.content.{}", index_, place_); }

  Value body_;
  Context context_;
  std::vector<Function> functions_;
  /// The names of the web searches among the tools.
  std::set<std::string> searches_;
  /// The message that is being checked, and its block.
  std::size_t index_ = 0;
  std::size_t place_ = 0;
  /// A refusal lists these ids in alphabetical order.
  std::set<std::string> unanswered_;
  /// The ids of the results in this message.
  std::set<std::string> answered_;
  std::vector<OpenTurn> open_turns_;
};

}  // namespace

const shape::Shape& messages_shape() {
  using namespace shape;
  static const Shape kMessage =
      record({required("content", text_or_list_of(messages_block_shape(), kNeitherTextNorList))});
  static const Field kOneCall = nullable("disable_parallel_tool_use", flag());
  static const Shape kBody = record({
      required("model", text()),
      required("messages",
               list_of(tagged("role", {{"user", kMessage}, {"assistant", kMessage}, {"system", kMessage}}))),
      nullable("system",
               text_or_list_of(tagged("type", {{"text", record({required("text", text())})}}), kNeitherTextNorList)),
      nullable("max_tokens", unsigned_integer(32)),
      nullable("temperature", number()),
      nullable("top_p", number()),
      nullable("stop_sequences", list_of(text())),
      nullable("stream", flag()),
      nullable("tools", list_of(messages_tool_mismatch)),
      nullable("tool_choice", tagged("type", {{"auto", record({kOneCall})},
                                              {"any", record({kOneCall})},
                                              {"tool", record({required("name", text()), kOneCall})},
                                              {"none", anything()}})),
      nullable("thinking", thinking_shape()),
      nullable("output_config", record({nullable("effort", effort_shape())})),
      nullable("metadata", record({nullable("user_id", text())})),
  });
  return kBody;
}

void check_messages(Value body, const Context& context) { MessagesCheck(body, context).run(); }

}  // namespace tooltrace::servers::hosted
