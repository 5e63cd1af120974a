// Hosted DeepSeek's rules for Chat Completions.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "servers/hosted_image.hpp"
#include "servers/hosted_rules.hpp"
#include "servers/hosted_schema.hpp"

namespace tooltrace::servers::hosted {
namespace {

using json::Value;

shape::Shape chat_message_shape() {
  using namespace shape;
  const Shape content = text_or_list_of(
      tagged("type",
             {{"text", record({required("text", text())})},
              {"image_url", record({required("image_url", record({required("url", text()), image_detail_field()}))})},
              {"file",
               record({nullable("file_id", text()), nullable("file_data", text()), nullable("filename", text())})}}),
      "content should be a string or a list");
  const Shape call = record({required("id", text()), required("type", one_of({"function"})),
                             required("function", record({required("name", text()), required("arguments", text())}))});
  const Shape plain = record({required("content", content), nullable("name", text())});
  return tagged("role", {{"system", plain},
                         {"user", plain},
                         {"assistant", record({nullable("content", content), nullable("reasoning_content", text()),
                                               nullable("name", text()), nullable("tool_calls", list_of(call)),
                                               nullable("prefix", flag())})},
                         {"tool", record({required("content", content), required("tool_call_id", text())})},
                         {"latest_reminder", record({required("content", text())})}});
}

std::optional<shape::Mismatch> chat_choice_mismatch(Value choice) {
  using namespace shape;
  static const Shape kNamed =
      record({required("type", one_of({"function"})), required("function", record({required("name", text())}))});
  if (choice.is("none") || choice.is("auto") || choice.is("required")) return std::nullopt;
  return choice["type"].exists() ? kNamed(choice) : Mismatch{"expected one of `none`, `auto`, `required` or a tool"};
}

void check_chat_file(Value block, const std::string& path) {
  const bool has_id = block["file_id"].is_set();
  if (has_id == block["file_data"].is_set())
    refuse(path +
           (has_id ? ": file cannot have both file_id and file_data" : ": file must have a file_id or file_data"));
  if (has_id && block["filename"].is_set()) refuse(path + ": file cannot have filename when file_id is present");
  if (has_id) refuse_file_id(path);
  check_file_data(block["file_data"].string(), path);
}

void check_chat_sampling(Value body) {
  if (body["n"].integer().value_or(1) != 1) refuse("Invalid n value (currently only n = 1 is supported)");
  for (const std::string_view name : {"presence_penalty", "frequency_penalty"}) {
    if (const double penalty = body[name].number().value_or(0); penalty < -2 || penalty > 2)
      refuse(fmt::format("Invalid {0} value, the valid range of {0} is [-2, 2]", name));
  }
  check_temperature_and_top_p(body);
  if (body["top_logprobs"].is_set() && !body["logprobs"].is_true())
    refuse("Invalid top_logprobs and logprobs value, logprobs must be set to true if top_logprobs is used.");
  check_top_logprobs(body["top_logprobs"]);
  check_token_limit(body["max_tokens"], Excess::refused);
  if (body["seed"].is_set() && !body["seed"].integer())
    refuse("Invalid seed value, the valid range of seed is [0, 2^63)");
}

class ChatCheck {
 public:
  ChatCheck(Value body, const Context& context) : body_(body), context_(context) {
    for (const Value message : body["messages"].items()) messages_.push_back(message);
  }

  void run() {
    std::vector<Function> functions = declared_functions();
    const bool has_tools = !functions.empty();
    if (messages_.empty()) refuse("Empty input messages");
    for (std::size_t index = 0; index < messages_.size();) index = check_message(index);
    check_reasoning(open_turns_, has_tools, "reasoning_content", context_);
    const bool is_continued = check_prefix();
    const Value format = body_["response_format"];
    const bool wants_json = format["type"].is("json_object");
    if (wants_json && std::ranges::none_of(messages_, [](Value message) { return mentions_json(message["content"]); }))
      refuse("Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'.");
    if (has_tools) functions = check_functions(std::move(functions), choice(), context_);
    if (is_continued && wants_json) refuse("response_format json_object should not be used with prefix");
    if (is_continued && (has_tools || has_calls_)) refuse("Function call should not be used with prefix");
    check_stop(body_["stop"]);
    if (body_["stream_options"].is_set() && !body_["stream"].is_true())
      refuse("stream_options should be set along with stream = true");
    if (format["type"].is("json_schema")) check_response_schema(format["json_schema"]);
    check_strictness(functions, format.is_set());
    check_chat_sampling(body_);
  }

 private:
  [[nodiscard]] std::vector<Function> declared_functions() const {
    std::vector<Function> functions;
    for (const Value tool : body_["tools"].items()) {
      const Value function = tool["function"];
      const Value parameters = function["parameters"];
      check_tool_name(function["name"].string(), fmt::format("tools[{}].function", functions.size()));
      // Outside /beta, the real API has accepted strict tools beside others, which strict mode forbids.
      functions.push_back({function["name"].string(), parameters.is_set() ? std::optional(parameters) : std::nullopt,
                           context_.is_beta && function["strict"].is_true()});
    }
    return functions;
  }

  [[nodiscard]] Choice choice() const {
    const Value given = body_["tool_choice"];
    const Value name = given["function"]["name"];
    return {given.is("none"), given.is("required"), name.is_string() ? std::optional(name.string()) : std::nullopt};
  }

  /// Returns the index of the next message that is still to be checked.
  std::size_t check_message(std::size_t index) {
    const Value message = messages_[index];
    const Value role = message["role"];
    if (role.is("tool"))
      refuse("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'");
    if (role.is("user")) open_turns_.clear();
    check_images(index);
    if (!role.is("assistant")) return index + 1;
    const Value calls = message["tool_calls"];
    if (!calls.is_set() && !message["content"].is_set())
      refuse("Invalid assistant message: content or tool_calls must be set");
    const bool is_converted =
        context_.is_routed && (message["reasoning"].is_string() || message["reasoning_details"].is_filled());
    open_turns_.push_back({.has_reasoning = is_converted || message["reasoning_content"].is_set()});
    if (calls.is_set()) check_results(index, check_calls(index));
    return index + 1 + calls.size();
  }

  std::unordered_set<std::string> check_calls(std::size_t index) {
    std::unordered_set<std::string> ids;
    for (const Value call : messages_[index]["tool_calls"].items()) {
      const std::string id = call["id"].string();
      if (!ids.insert(id).second) refuse_repeated(id, index);
      open_turns_.back().add_call(id);
    }
    if (ids.empty()) {
      refuse(fmt::format(
          "Invalid 'messages[{}].tool_calls': empty array. Expected an array with minimum length 1, but got an empty "
          "array instead.",
          index));
    }
    has_calls_ = true;
    return ids;
  }

  void check_results(std::size_t turn, const std::unordered_set<std::string>& ids) const {
    constexpr std::string_view kRule =
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'";
    std::unordered_set<std::string> answered;
    for (std::size_t index = turn + 1; index <= turn + ids.size(); ++index) {
      if (index == messages_.size() || !messages_[index]["role"].is("tool"))
        refuse(fmt::format("{}. (insufficient tool messages following tool_calls message)", kRule));
      const std::string id = messages_[index]["tool_call_id"].string();
      if (!ids.contains(id))
        refuse(fmt::format("{}, The following tool_call_ids did not have response messages: {}", kRule, id));
      if (!answered.insert(id).second) refuse_repeated(id, index);
      check_images(index);
    }
  }

  [[noreturn]] static void refuse_repeated(std::string_view id, std::size_t index) {
    refuse(fmt::format("Duplicate value for 'tool_call_id' of {} in message[{}]", id, index));
  }

  void check_images(std::size_t index) const {
    const Value content = messages_[index]["content"];
    if (!context_.is_v41 || !content.is_array()) return;
    const std::string path = fmt::format(".messages[{}]", index);
    std::vector<std::string> urls;
    std::size_t place = 0;
    for (const Value block : content.items()) {
      if (block["type"].is("image_url")) {
        urls.push_back(block["image_url"]["url"].string());
        check_link_length(urls.back(), fmt::format("{}.image_url.url[{}]: image_url.url", path, place));
      } else if (block["type"].is("file")) {
        check_chat_file(block, path);
        urls.push_back(block["file_data"].string());
      }
      ++place;
    }
    if (!urls.empty() && messages_[index]["role"].is("assistant"))
      refuse("Image in assistant message is not supported");
    for (const std::string& url : urls) check_data_url(url, path);
  }

  /// Returns whether the model is to continue the last message.
  [[nodiscard]] bool check_prefix() const {
    const auto prefix = std::ranges::find_if(
        messages_, [](Value message) { return message["prefix"].is_true() && message["role"].is("assistant"); });
    if (prefix == messages_.end()) return false;
    // The API drops an empty system message before it looks.
    const auto is_dropped = [](Value message) {
      return message["role"].is("system") && !message["content"].is_filled();
    };
    if (!std::all_of(prefix + 1, messages_.end(), is_dropped)) {
      refuse(
          "Invalid completion message: prefix set true with message which is not final message or message role is not "
          "assistant");
    }
    return true;
  }

  Value body_;
  Context context_;
  std::vector<Value> messages_;
  std::vector<OpenTurn> open_turns_;
  bool has_calls_ = false;
};

}  // namespace

const shape::Shape& chat_shape() {
  using namespace shape;
  static const Shape kFunction =
      record({required("name", text()), nullable("description", text()), nullable("strict", flag())});
  static const Shape kSchema =
      record({required("schema", anything()), nullable("name", text()), nullable("strict", flag())});
  static const Shape kBody = record({
      required("messages", list_of(chat_message_shape())),
      required("model", text()),
      nullable("frequency_penalty", number()),
      nullable("presence_penalty", number()),
      nullable("temperature", number()),
      nullable("top_p", number()),
      nullable("logprobs", flag()),
      nullable("top_logprobs", unsigned_integer(8)),
      nullable("max_tokens", unsigned_integer(32)),
      nullable("n", unsigned_integer(8)),
      nullable("seed", unsigned_integer(64)),
      nullable("stop", text_or_list_of(text(), "expected a string or a list")),
      nullable("stream", flag()),
      nullable("stream_options", record({nullable("include_usage", flag())})),
      nullable("response_format", tagged("type", {{"json_object", anything()},
                                                  {"json_schema", record({required("json_schema", kSchema)})},
                                                  {"regex", record({required("regex", text())})},
                                                  {"text", anything()}})),
      nullable("tools", list_of(record({required("type", one_of({"function"})), required("function", kFunction)}))),
      nullable("tool_choice", chat_choice_mismatch),
      nullable("parallel_tool_calls", flag()),
      nullable("reasoning_effort", effort_shape()),
      nullable("thinking", thinking_shape()),
  });
  return kBody;
}

void check_chat(Value body, const Context& context) { ChatCheck(body, context).run(); }

}  // namespace tooltrace::servers::hosted
