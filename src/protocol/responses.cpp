// Reads OpenAI Responses.
#include <algorithm>
#include <vector>

#include "conversation/call_check.hpp"
#include "conversation/toolset.hpp"
#include "protocol/reasoning_item.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::protocol {
namespace {

using json::Value;

Message read_item(Value item) {
  const std::string type = item["type"].string();
  Message message{.role = Role::assistant};
  if (type == "reasoning") {
    message.reasoning = read_reasoning_item(item);
  } else if (type == "function_call" || type == "custom_tool_call") {
    const bool custom = type == "custom_tool_call";
    message.calls.push_back({.id = item["call_id"].string(),
                             .name = item["name"].string(),
                             .name_space = item["namespace"].string(),
                             .arguments = item[custom ? "input" : "arguments"].string_or_raw(),
                             .custom = custom});
  } else if (type.ends_with("_call") && item["call_id"].is_filled()) {
    // A built-in tool that the client runs, such as tool_search.
    message.calls.push_back({.id = item["call_id"].string(),
                             .name = type.substr(0, type.rfind('_')),
                             .arguments = item[item["action"].is_set() ? "action" : "arguments"].string_or_raw()});
  } else if (type.ends_with("_output")) {
    message.role = Role::tool;
    if (item["call_id"].is_set() || type == "function_call_output") {
      read_result(item["call_id"], item["output"], message);
    }
  } else if (type == "additional_tools") {
    message.role = Role::system;
  } else if (!type.empty() && type != "message") {
    message.foreign_content = type;
  } else {
    message.role = role_from(item["role"]);
    read_content(item["content"], message);
  }
  if (const Value tools = item["tools"]; tools.is_array()) {
    message.tools = std::make_shared<const Toolset>(std::string(tools.raw()));
  }
  return message;
}

void read_ending(Value response, Answer& answer) {
  const Value reason = response["incomplete_details"]["reason"];
  answer.set_finish((reason.is_filled() ? reason : response["status"]).string());
  answer.output_tokens = response["usage"]["output_tokens"].integer();
  answer.continued_on_server = response["previous_response_id"].is_filled();
  if (std::optional<std::string> error = error_in(response)) answer.error = std::move(error);
}

/// Unlike a split turn in a history, the items of one answer do not repeat each other's reasoning.
void add_item(const Message& item, Message& turn) {
  const bool more_reasoning = item.reasoning.is_present() && !turn.reasoning.text.empty();
  if (more_reasoning) turn.reasoning.text += item.reasoning.text;
  turn.merge(item);
}

void read_answer(Value body, Answer& answer) {
  answer.readable = body["output"].is_array();
  for (const Value item : body["output"].items()) add_item(read_item(item), answer.message);
  read_ending(body, answer);
}

class Decoder final : public StreamDecoder {
 public:
  Answer take() override {
    for (const Item& item : items_) add_item(item.message, answer().message);
    return StreamDecoder::take();
  }

 private:
  enum class Kind : std::uint8_t { reasoning, text, call };

  struct Item {
    Kind kind;
    std::string id;
    Message message;
    bool done = false;
  };

  static Item item_from(Value item) {
    Item result{Kind::text, item[item["id"].exists() ? "id" : "call_id"].string(), read_item(item)};
    if (result.message.reasoning.is_present()) result.kind = Kind::reasoning;
    if (!result.message.calls.empty()) result.kind = Kind::call;
    return result;
  }

  /// Servers leave out ids and indexes, so the latest open item of the kind stands in.
  Item& find(Kind kind, Value id) {
    Item* latest = nullptr;
    for (Item& item : items_) {
      if (item.kind != kind) continue;
      if (!item.id.empty() && id.is(item.id)) return item;
      if (!item.done) latest = &item;
    }
    return latest != nullptr ? *latest : items_.emplace_back(Item{kind, id.string(), {.role = Role::assistant}});
  }

  void on_event(Value event) override {
    const std::string type = event["type"].string();
    if (!type.starts_with("response.")) return;
    answer().readable = true;
    if (type.ends_with(".delta")) {
      on_delta(type, event["item_id"], event["delta"]);
    } else if (type == "response.output_item.added") {
      items_.push_back(item_from(event["item"]));
    } else if (type == "response.output_item.done") {
      Item item = item_from(event["item"]);
      item.done = true;
      Item& slot = find(item.kind, event["item"][event["item"]["id"].exists() ? "id" : "call_id"]);
      slot = std::move(item);
    } else if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
      on_end(event["response"], type.substr(type.find('.') + 1));
    }
  }

  void on_delta(std::string_view type, Value id, Value delta) {
    if (type == "response.output_text.delta") {
      Message& message = find(Kind::text, id).message;
      message.content = Presence::present;
      grow(message.text, delta);
    } else if (type == "response.reasoning_text.delta") {
      Reasoning& reasoning = find(Kind::reasoning, id).message.reasoning;
      reasoning.presence = Presence::present;
      reasoning.field = ReasoningField::item;
      grow(reasoning.text, delta);
    } else if (type == "response.function_call_arguments.delta" || type == "response.custom_tool_call_input.delta") {
      std::vector<Call>& calls = find(Kind::call, id).message.calls;
      if (!calls.empty()) grow(calls.back().arguments, delta);
    }
  }

  void on_end(Value response, std::string status) {
    answer().closed = true;
    read_ending(response, answer());
    if (answer().finish == Finish::none) answer().set_finish(std::move(status));
    if (response["output"].size() < items_.size()) return;
    const std::vector<Call> streamed = calls();
    items_.clear();
    for (const Value item : response["output"].items()) items_.push_back(item_from(item));
    keep_ids_of(streamed);
  }

  [[nodiscard]] std::vector<Call> calls() const {
    std::vector<Call> all;
    for (const Item& item : items_) all.insert(all.end(), item.message.calls.begin(), item.message.calls.end());
    return all;
  }

  /// Older vLLM parses the completion again for its last event, and makes up new ids.
  void keep_ids_of(const std::vector<Call>& streamed) {
    const std::vector<std::optional<std::size_t>> partners = pair_calls(calls(), streamed);
    std::size_t index = 0;
    for (Item& item : items_) {
      for (Call& call : item.message.calls) {
        const std::optional<std::size_t> partner = partners[index++];
        if (partner && streamed[*partner].id != call.id) call.streamed_id = streamed[*partner].id;
      }
    }
  }

  std::vector<Item> items_;
};

}  // namespace

const Wire kResponses{.name = "responses",
                      .route = "/responses",
                      .history_key = "input",
                      .system_key = "instructions",
                      .read_item = read_item,
                      .read_answer = read_answer,
                      .make_decoder = []() -> std::unique_ptr<StreamDecoder> { return std::make_unique<Decoder>(); }};

}  // namespace tooltrace::protocol
