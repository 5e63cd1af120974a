// Hosted DeepSeek's rules for OpenAI Responses.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "servers/hosted_image.hpp"
#include "servers/hosted_rules.hpp"
#include "servers/hosted_schema.hpp"
#include "support/text.hpp"

namespace tooltrace::servers::hosted {
namespace {

using json::Value;

/// The functions that the API makes of a request's tools, and for V4.1 of those that a tool search has found.
class ResponsesTools {
 public:
  ResponsesTools(Value body, bool is_v41) : is_v41_(is_v41) {
    std::vector<std::pair<std::string, Value>> lists = {{"tools", body["tools"]}};
    std::size_t index = 0;
    for (const Value item : body["input"].items()) {
      if (is_v41 && item["type"].is("tool_search_output"))
        lists.emplace_back(fmt::format("input[{}].tools", index), item["tools"]);
      ++index;
    }
    for (const auto& [path, tools] : lists) {
      for (const Value tool : tools.items()) {
        if (tool["type"].is("function")) taken_.insert(tool["name"].string());
      }
    }
    for (const auto& [path, tools] : lists) {
      index = 0;
      for (const Value tool : tools.items()) add_tool(tool, fmt::format("{}[{}]", path, index++));
    }
  }

  std::vector<Function> take() && { return std::move(functions_); }

 private:
  void add_function(std::string name, Value parameters, bool is_strict) {
    functions_.push_back({std::move(name), parameters.is_set() ? std::optional(parameters) : std::nullopt, is_strict});
  }

  void add_tool(Value tool, const std::string& path) {
    const Value type = tool["type"];
    const std::string name = tool["name"].string();
    if (type.is("function") || type.is("namespace")) check_tool_name(name, path);
    if (type.is("function")) add_function(name, tool["parameters"], tool["strict"].is_true());
    if (type.is("namespace")) add_namespace(name, tool["tools"], path);
    if (type.is("custom")) {
      if (name != "apply_patch")
        refuse(fmt::format("Unsupported custom tool: '{}'. Only 'apply_patch' is supported.", name));
      add_function(name, {}, false);
    }
    if (type.is("tool_search") && is_v41_ && tool["execution"].is("client"))
      add_function("tool_search", tool["parameters"], false);
  }

  void add_namespace(const std::string& space, Value tools, const std::string& path) {
    std::unordered_set<std::string> names;
    for (const Value tool : tools.items()) {
      const std::string name = tool["name"].string();
      const std::string inner_path = fmt::format("{}.tools[{}]", path, names.size());
      if (tool["type"].is("custom")) {
        refuse(fmt::format("Currently custom tools are not allowed inside a namespace. Found custom tool '{}' in {}.",
                           name, inner_path));
      }
      check_tool_name(name, inner_path);
      if (!names.insert(name).second) refuse("Tool names within a namespace must be unique.");
      add_function(claim_name(space, name), tool["parameters"], tool["strict"].is_true());
    }
  }

  /// A number is added to a name that another function has.
  std::string claim_name(const std::string& space, const std::string& name) {
    const std::string_view underscores = space.ends_with('_') || name.starts_with('_') ? "" : "__";
    const std::string plain = fmt::format("{}{}{}", space, is_v41_ ? "::" : underscores, name);
    std::string claimed = plain;
    for (int number = 1; !taken_.insert(claimed).second; ++number) claimed = fmt::format("{}_{}", plain, number);
    return claimed;
  }

  bool is_v41_;
  std::unordered_set<std::string> taken_;
  std::vector<Function> functions_;
};

/// Codex puts such a message after a result whose picture it has made smaller.
bool is_resize_notice(Value item) {
  const Value part = item["content"].at(0);
  const std::string words = part["text"].string();
  return item["role"].is("developer") && item["content"].size() == 1 && part["type"].is("input_text") &&
         words.starts_with("<image_resize_notice>") && words.ends_with("</image_resize_notice>");
}

/// Walks the items of `input`. All calls of a turn come first, then all their outputs, and only then anything else.
class ResponsesItems {
 public:
  ResponsesItems(Value input, bool is_v41) : is_v41_(is_v41), says_json_(input.is_string() && mentions_json(input)) {
    if (input.is_array() && !input.is_filled()) refuse("Input items array must not be empty");
    for (const Value item : input.items()) {
      check_item(item);
      ++index_;
    }
    require_outputs();
  }

  [[nodiscard]] const std::vector<OpenTurn>& open_turns() const { return open_turns_; }
  [[nodiscard]] bool says_json() const { return says_json_; }

 private:
  /// How far the model's latest turn has come, which decides whether an item continues it.
  enum class Stage : std::uint8_t { closed, without_text, with_text };

  void check_item(Value item) {
    const Value type = item["type"];
    const bool may_be_notice = std::exchange(is_after_output_, false) && is_v41_;
    if (!type.exists() || type.is("message")) {
      if (!may_be_notice || !is_resize_notice(item)) add_message(item);
    } else if (type.is("reasoning")) {
      add_reasoning(item["content"]);
    } else if (type.is("web_search_call")) {
      require_outputs();
    } else if (type.is("function_call") || type.is("custom_tool_call") || (is_v41_ && type.is("tool_search_call"))) {
      add_call(item["call_id"].string());
    } else if (type.is("function_call_output")) {
      check_output(item["output"]);
      add_output(item["call_id"]);
      is_after_output_ = item["call_id"].is_set();
    } else if (type.is("custom_tool_call_output")) {
      add_output(item["call_id"]);
      check_output(item["output"]);
      is_after_output_ = true;
    } else if (is_v41_ && type.is("tool_search_output")) {
      add_output(item["call_id"]);
      says_json_ = says_json_ || contains(lower(item["tools"].raw()), "json");
    }
  }

  void require_outputs() const {
    if (!unanswered_.empty()) refuse(fmt::format("No tool output found for tool call {}.", unanswered_.front()));
  }

  void open_turn() {
    open_turns_.emplace_back();
    stage_ = Stage::without_text;
  }

  void add_message(Value item) {
    require_outputs();
    const Value role = item["role"];
    const Value content = item["content"];
    const std::vector<std::string> urls = image_urls(content, "content");
    says_json_ = says_json_ || mentions_json(content);
    if (role.is("assistant")) {
      if (!urls.empty()) refuse(item_path() + ": Image in assistant message is unsupported");
      if (stage_ == Stage::closed) open_turn();
      const bool is_one_empty_block = content.size() == 1 && content.at(0)["text"].is("");
      if (content.is_filled() && !is_one_empty_block) stage_ = Stage::with_text;
      return;
    }
    for (const std::string& url : urls) check_data_url(url, item_path());
    stage_ = Stage::closed;
    if (role.is("user") || (role.is("developer") && !is_v41_)) open_turns_.clear();
  }

  /// An item without text, such as one with only a summary, counts for nothing.
  void add_reasoning(Value parts) {
    require_outputs();
    if (parts.size() < 2 && !parts.at(0)["text"].is_filled()) return;
    if (stage_ != Stage::without_text) open_turn();
    open_turns_.back().has_reasoning = true;
  }

  void add_call(const std::string& id) {
    if (id.empty()) refuse_empty_string(item_path() + ".call_id");
    if (!ids_.insert(id).second) refuse(fmt::format("Duplicate 'call_id': {}.", id));
    if (stage_ == Stage::closed) open_turn();
    open_turns_.back().add_call(id);
    unanswered_.push_back(id);
  }

  void add_output(Value call_id) {
    const std::string id = call_id.string();
    if (!call_id.is_set()) {
      require_outputs();
    } else if (id.empty()) {
      refuse_empty_string(item_path() + ".call_id");
    } else if (!ids_.contains(id)) {
      refuse(fmt::format("No tool call found for tool output with call_id {}.", id));
    } else if (std::erase(unanswered_, id) == 0) {
      refuse(fmt::format("Duplicate tool output for call_id: {}.", id));
    }
    if (unanswered_.empty()) stage_ = Stage::closed;
  }

  void check_output(Value output) {
    for (const std::string& url : image_urls(output, "output")) check_data_url(url, item_path());
    says_json_ = says_json_ || mentions_json(output);
  }

  /// Refuses an image that has no single source. `key` is the member of the item that holds `blocks`.
  [[nodiscard]] std::vector<std::string> image_urls(Value blocks, std::string_view key) const {
    std::vector<std::string> urls;
    std::size_t count = 0;
    for (const Value block : blocks.items()) {
      const std::size_t place = count++;
      if (!is_v41_ || !block["type"].is("input_image")) continue;
      const std::string path = fmt::format("{}.{}[{}]", item_path(), key, place);
      const bool has_url = block["image_url"].is_filled();
      if (has_url == block["file_id"].is_set()) {
        refuse(path + (has_url ? ": input_image cannot have both image_url and file_id"
                               : ": input_image must have image_url or file_id"));
      }
      if (!has_url) refuse_file_id(path);
      urls.push_back(block["image_url"].string());
      check_link_length(urls.back(), path + ": image_url");
    }
    return urls;
  }

  [[nodiscard]] std::string item_path() const { return fmt::format("input[{}]", index_); }

  bool is_v41_;
  bool says_json_;
  std::size_t index_ = 0;
  Stage stage_ = Stage::closed;
  bool is_after_output_ = false;
  /// The ids of all calls so far, which must differ across turns too.
  std::unordered_set<std::string> ids_;
  std::vector<std::string> unanswered_;
  std::vector<OpenTurn> open_turns_;
};

}  // namespace

void check_responses(Value body, const Context& context) {
  std::vector<Function> functions = ResponsesTools(body, context.is_v41).take();
  if (!body["input"].is_set() && !body["instructions"].is_filled())
    refuse("Either input or instructions must be provided");
  const ResponsesItems items(body["input"], context.is_v41);
  check_reasoning(items.open_turns(), !functions.empty(), "reasoning_text", context);
  if (!functions.empty()) {
    const Value given = body["tool_choice"];
    Choice choice{given.is("none"), given.is("required")};
    if (given["type"].is("function") || given["type"].is("custom")) choice.name = given["name"].string();
    functions = check_functions(std::move(functions), choice, context);
  }
  const Value format = body["text"]["format"];
  if (format["type"].is("json_schema")) check_response_schema(format);
  if (format["type"].is("json_object") && !items.says_json() && !mentions_json(body["instructions"]))
    refuse(
        "Response input messages must contain the word 'json' in some form to use 'text.format' of type "
        "'json_object'.");
  check_strictness(functions, format.is_set() && !format["type"].is("text"));
  check_temperature_and_top_p(body);
  check_top_logprobs(body["top_logprobs"]);
  check_token_limit(body["max_output_tokens"], Excess::refused);
}

}  // namespace tooltrace::servers::hosted
