#include "serving/rendering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dsml/encoder.hpp"
#include "dsml/quoted_tokens.hpp"
#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "serving/preparation.hpp"

namespace tooltrace::serving {
namespace {

using json::Object;

/// A custom tool takes free text, which DSML can only carry as a parameter.
constexpr std::string_view kCustomSchema =
    R"({"type":"object","properties":{"input":{"type":"string"}},"required":["input"]})";

Object function_of(const Tool& tool, const dsml::Dialect& dialect) {
  std::string description = tool.declaration["description"].string();
  if (dialect.has_rich_content && tool.name_space_description.is_filled())
    description.insert(0, tool.name_space_description.string() + "\n");
  if (const json::Value grammar = tool.declaration["format"]["definition"]; grammar.is_filled()) {
    description += "\n\nThe input must follow this grammar:\n" + grammar.string();
  }
  Object function;
  function.add("name", qualified_name(tool.name_space, tool.name)).add("description", description);
  const std::string_view schema = tool.schema.is_set() ? tool.schema.raw() : "{}";
  return function.add("parameters", json::Raw{tool.custom ? kCustomSchema : schema});
}

/// As the hosted API reads the names that clients use.
std::string_view effort_for(std::string_view asked, const dsml::Dialect& dialect) {
  std::string_view name = "high";
  if (asked == "minimal" || asked == "low") name = "low";
  if (asked == "max" || asked == "ultra") name = "max";
  return !asked.empty() && std::ranges::count(dialect.efforts, name, &dsml::Effort::name) > 0 ? name : "";
}

/// Claude Code starts its system text with a line for Anthropic's billing. The line changes, so at the start of the
/// prompt it would defeat the server's prefix cache.
std::string without_billing_line(std::string text) {
  if (text.starts_with("x-anthropic-billing-header:")) text.erase(0, text.find_first_not_of('\n', text.find('\n')));
  return text;
}

class Renderer {
 public:
  Renderer(const Request& request, const Template& how) : request_(request), how_(how), dialect_(*how.dialect) {}

  Rendering run() && {
    result_.refusal = obstacle();
    if (result_.refusal) return std::move(result_);
    Object chat;
    add_tools(chat);
    chat.add("messages", messages());
    if (dialect_.numbered_effort && !request_.effort.empty() && std::ranges::all_of(request_.effort, is_digit)) {
      chat.add("reasoning_effort", json::Raw{request_.effort});
    } else {
      chat.add_filled("reasoning_effort", effort_for(request_.effort, dialect_));
    }
    if (!request_.response_schema.empty()) chat.add("response_format", json::Raw{request_.response_schema});
    const json::Document document(chat.text());
    const bool thinking = request_.thinking.value_or(how_.thinks_by_default);
    dsml::Encoded encoded = dsml::encode(document.root(), dialect_, thinking, dsml::SpeltTokens::plain_text);
    if (document.error()) result_.refusal = "the request is nested too deeply";
    if (encoded.rejection) result_.refusal = fmt::format("{} ({})", encoded.rejection->detail, encoded.rejection->name);
    result_.prompt = std::move(encoded.prompt);
    result_.token_splits = std::move(encoded.token_splits);
    result_.parsing = {.dialect = &dialect_,
                       .thinking = result_.prompt.ends_with(dsml::kThink),
                       .tools = request_.may_call() ? request_.tools : nullptr,
                       .stop_strings = request_.stop_strings,
                       .only_tools = request_.only_tools(),
                       .needs_sound_json = !request_.stream && request_.protocol == Protocol::messages,
                       .holds_blocks = !request_.stream};
    if (!request_.allows_parallel_calls) result_.parsing.most_calls = 1;
    if (request_.forces_call()) force_call();
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::optional<std::string> obstacle() const {
    if (!request_.readable) return "the request's body is not a JSON object";
    if (request_.continues_on_server)
      return "previous_response_id and threads cannot be carried: send the whole history";
    if (request_.whole.dialogue == 0) return "the request has no message";
    if (request_.forces_call() && request_.tools->empty()) return "tool_choice demands a call, but there are no tools";
    if (request_.tool_choice == ToolChoice::named && request_.tools->find(request_.chosen_tool) == nullptr) {
      return fmt::format("tool_choice names \"{}\", which is not among the tools", request_.chosen_tool);
    }
    // The forced name is written into the prompt's own markup, where it cannot be split.
    std::vector<std::size_t> splits;
    dsml::find_token_splits(request_.chosen_tool, 0, splits);
    if (!splits.empty()) return "tool_choice names a tool whose name spells a special token";
    const auto is_ours_to_call = [only = request_.only_tools()](const Tool& tool) {
      return !tool.is_built_in && is_among(only, &tool);
    };
    if (request_.forces_call() && std::ranges::none_of(request_.tools->all(), is_ours_to_call))
      return "tool_choice demands a server-side tool, and none runs here";
    for (const HistoryEntry& entry : request_.history) {
      if (entry->role == Role::assistant && !entry->foreign_content.empty())
        return fmt::format("the content type \"{}\" in message {} cannot be carried", entry->foreign_content,
                           entry.first_item);
      if (entry->role == Role::other) return fmt::format("message {} has no role that is known", entry.first_item);
    }
    return std::nullopt;
  }

  void add_tools(Object& chat) {
    if (request_.tool_choice == ToolChoice::none) return;
    json::Array tools;
    const std::vector<const Tool*> only = request_.only_tools();
    for (const Tool& tool : request_.tools->all()) {
      if (tool.is_built_in) {
        result_.dropped.push_back("the server-side tool " + tool.name);
      } else if (is_among(only, &tool)) {
        tools.add(Object().add("type", "function").add("function", function_of(tool, dialect_)));
      }
    }
    chat.add("tools", tools);
  }

  [[nodiscard]] Object assistant(const Message& message, bool is_last) const {
    const Reasoning& reasoning = message.reasoning;
    const bool is_ignored =
        how_.only_field && reasoning.field < ReasoningField::thinking_block && reasoning.field != how_.only_field;
    json::Array calls;
    for (const Call& call : message.calls) {
      const std::string arguments =
          call.custom ? Object().add("input", call.arguments).take() : std::string(call.json());
      calls.add(Object()
                    .add("id", call.id)
                    .add("function",
                         Object().add("name", qualified_name(call.name_space, call.name)).add("arguments", arguments)));
    }
    Object turn;
    turn.add("role", "assistant")
        .add("content", calls.empty() || !is_blank(message.text) ? message.blocks_apart() : "");
    // A last turn without calls is one that the model is to continue.
    return turn.add("reasoning_content", is_ignored ? "" : reasoning.text)
        .add("tool_calls", calls)
        .add("wo_eos", is_last && calls.empty());
  }

  /// A plain completion carries text alone. Refusing an image would refuse every later turn of the conversation too,
  /// so it gets the marker that DeepSeek's encoder has for a model without vision.
  std::string with_markers(std::string text, const std::vector<MediaBlock>& media) {
    if (media.empty()) return text;
    std::string marked;
    const auto add = [&marked](std::string_view block) {
      if (!block.empty()) marked.append(marked.empty() ? "" : "\n\n").append(block);
    };
    std::size_t done = 0;
    for (const MediaBlock& block : media) {
      if (block.at > done) add(Span{done, block.at}.in(text));
      if (block.at > 0) done = std::min(block.at + 2, text.size());
      const bool is_image = contains(block.type, "image");
      add(fmt::format("[Unsupported {}]", is_image ? "Image" : block.type));
      const std::string name = is_image ? "images" : fmt::format("content of the type {}", block.type);
      if (std::ranges::count(result_.dropped, name) == 0) result_.dropped.push_back(name);
    }
    add(std::string_view(text).substr(done));
    return marked;
  }

  std::string text_of(const Message& message) {
    std::string text = with_markers(message.blocks_apart(), message.media);
    return message.role == Role::system ? without_billing_line(std::move(text)) : text;
  }

  json::Array messages() {
    json::Array list;
    const auto say = [&list](std::string_view role, std::string_view text) {
      list.add(Object().add("role", role).add("content", text));
    };
    auto entry = request_.history.begin();
    // Only a system token can keep the first system messages apart.
    std::string system;
    for (; !dialect_.has_system_token && entry != request_.history.end() && (*entry)->role == Role::system; ++entry) {
      if (const std::string text = text_of(**entry); !text.empty())
        system.append(system.empty() ? "" : "\n\n").append(text);
    }
    if (!system.empty()) say("system", system);
    for (; entry != request_.history.end(); ++entry) {
      const Message& message = **entry;
      for (const ToolResult& result : message.results) {
        list.add(Object()
                     .add("role", "tool")
                     .add("tool_call_id", result.call_id)
                     .add("content", with_markers(result.text, result.media)));
      }
      if (message.role == Role::assistant) {
        // Reasoning alone is what is left of a cut answer.
        if (!message.fingerprint.parts.empty()) list.add(assistant(message, entry + 1 == request_.history.end()));
      } else if (!message.text.empty() || !message.media.empty() ||
                 (message.role == Role::user && message.results.empty())) {
        // Without a system token, a later system message would be glued to the text before it and cost the prompt its
        // header.
        say(message.role == Role::system && dialect_.has_system_token ? "system" : "user", text_of(message));
      }
    }
    return list;
  }

  void force_call() {
    result_.forced_opening = fmt::format("\n\n{}>\n", dsml::Dialect::opener(dialect_.block));
    if (const Tool* const chosen = request_.tools->find(request_.chosen_tool);
        chosen != nullptr && request_.tool_choice == ToolChoice::named) {
      result_.forced_opening += fmt::format("{} name=\"{}\">\n", dsml::Dialect::opener(dialect_.invoke),
                                            qualified_name(chosen->name_space, chosen->name));
    }
  }

  const Request& request_;
  const Template& how_;
  const dsml::Dialect& dialect_;
  Rendering result_;
};

}  // namespace

void Rendering::force_at_once() {
  if (forced_opening.empty()) return;
  parsing.prefill = (parsing.thinking ? std::string(dsml::kThinkEnd) : "") + std::exchange(forced_opening, "");
  prompt += parsing.prefill;
}

Rendering render(const Request& request, const Template& how) {
  const Request prepared = prepared_for(*how.dialect, request);
  return Renderer(prepared, how).run();
}

}  // namespace tooltrace::serving
