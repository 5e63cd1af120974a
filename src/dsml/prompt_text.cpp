#include "dsml/prompt_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "conversation/message.hpp"
#include "dsml/quoted_tokens.hpp"
#include "dsml/tokens.hpp"
#include "dsml/wire_texts.hpp"
#include "json/python.hpp"
#include "json/splice.hpp"
#include "json/string.hpp"

namespace tooltrace::dsml {
namespace {

using json::Value;

Value namespace_of(Value entry) {
  return entry["namespace"].is_set() ? entry["namespace"] : entry["function"]["namespace"];
}

}  // namespace

PromptText::PromptText(const Dialect& dialect, std::string& out, std::vector<std::size_t>* token_splits)
    : dialect_(dialect),
      out_(out),
      token_splits_(token_splits),
      block_opener_("\n\n" + Dialect::opener(dialect.block) + ">\n"),
      block_closer_("\n" + Dialect::closer(dialect.block) + ">"),
      invoke_opener_(Dialect::opener(dialect.invoke) + " name=\""),
      invoke_closer_("\n" + Dialect::closer(dialect.invoke) + ">"),
      parameter_opener_(Dialect::opener(dialect.parameter) + " name=\""),
      parameter_closer_(Dialect::closer(dialect.parameter) + ">") {}

void PromptText::note_spelt_tokens(std::size_t begin) {
  if (token_splits_ != nullptr) find_token_splits(out_, begin, *token_splits_);
}

void PromptText::effort(Value value, bool thinking) {
  if (dialect_.efforts.empty()) return;
  const auto is_named = [&](const Effort& each) { return each.name.empty() ? !value.is_set() : value.is(each.name); };
  const auto named = std::ranges::find_if(dialect_.efforts, is_named);
  const std::int64_t number = dialect_.numbered_effort ? value.integer().value_or(0) : 0;
  if (named == dialect_.efforts.end() && (number < 1 || number > 100)) {
    throw Rejected{"bad_effort", value, fmt::format("{} has no such reasoning_effort", dialect_.id)};
  }
  if (!thinking) return;
  const std::string_view chosen = named != dialect_.efforts.end() ? named->text : value.raw();
  out_ += dialect_.numbered_effort ? fmt::format(kEffortNumbered, chosen) : std::string(chosen);
}

std::string PromptText::qualified_name(Value entry) const {
  std::string name = entry["function"]["name"].string();
  if (!dialect_.has_rich_content) return name;
  const Value given = namespace_of(entry);
  const std::string space = (given.is_object() ? given["name"] : given).string();
  const std::size_t separator = name.find("::");
  if (separator == std::string::npos && !contains(space, "::")) return tooltrace::qualified_name(space, name);
  if (separator == std::string::npos || name.find("::", separator + 2) != std::string::npos ||
      (!space.empty() && name.substr(0, separator) != space)) {
    throw Rejected{"bad_namespace", entry, "a name may have one namespace, which must agree with \"namespace\""};
  }
  return name;
}

void PromptText::schema(Value tool) {
  const Value function = tool["function"];
  if (!function.is_object()) throw Rejected{"bad_content", tool, "a tool needs a \"function\" object"};
  const std::string name = qualified_name(tool);
  if (!dialect_.has_rich_content || !namespace_of(tool).exists()) {
    json::append_python(out_, function);
    return;
  }
  json::Splice splice(function.raw());
  splice.set(function, "name", json::quote(name));
  splice.remove(function, function["namespace"]);
  if (const Value preface = namespace_of(tool)["description"]; preface.is_filled()) {
    splice.set(function, "description", json::quote(preface.string() + "\n" + function["description"].string()));
  }
  const std::string renamed = splice.apply();
  json::append_python(out_, document_.parse(renamed));
}

void PromptText::tools(Value list) {
  if (!list.is_filled()) return;
  constexpr std::string_view kSlot = "{SCHEMAS}";
  std::string frame(dialect_.tools_template);
  replace_all(frame, "{B}", dialect_.block);
  replace_all(frame, "{I}", dialect_.invoke);
  replace_all(frame, "{P}", dialect_.parameter);
  const std::size_t slot = frame.find(kSlot);
  out_.append("\n\n").append(frame, 0, slot);
  const std::size_t begin = out_.size();
  std::string_view separator;
  for (const Value tool : list.items()) {
    out_ += std::exchange(separator, "\n");
    schema(tool);
  }
  note_spelt_tokens(begin);
  out_.append(frame, slot + kSlot.size());
}

void PromptText::response_format(Value format) {
  const std::size_t begin = out_.size();
  if (format.is_filled()) json::append_python(out_ += kResponseFormat, format);
  note_spelt_tokens(begin);
}

void PromptText::parameter(std::string_view key, Value value) {
  const std::size_t begin = out_.append(parameter_opener_).size();
  out_.append(key).append(value.is_string() ? R"(" string="true">)" : R"(" string="false">)");
  if (value.is_string()) {
    value.append_to(out_);
  } else {
    json::append_python(out_, value);
  }
  note_spelt_tokens(begin);
  out_ += parameter_closer_;
}

void PromptText::parameters(Value arguments, Value call) {
  const bool takes_all = dialect_.odd_arguments == OddArguments::always_taken;
  arguments_.clear();
  arguments.append_to(arguments_);
  Value object = arguments.is_string() ? document_.parse(arguments_) : Value();
  const bool is_json = object.exists();
  if (takes_all && object.is_string()) object = document_.parse(arguments_ = object.string());
  if (takes_all && arguments.is_object()) object = arguments;
  if (object.is_object()) {
    std::string_view separator;
    for (const json::Member member : json::distinct_members(object)) {
      out_ += std::exchange(separator, "\n");
      parameter(member.key.string(), member.value);
    }
  } else if (takes_all || (dialect_.odd_arguments == OddArguments::wrapped_unless_json && !is_json)) {
    parameter("arguments", arguments);
  } else {
    throw Rejected{"bad_arguments", arguments.exists() ? arguments : call,
                   "a call's arguments must be a string that holds a JSON object"};
  }
}

void PromptText::calls(Value list) {
  if (!list.is_filled()) return;
  out_ += block_opener_;
  std::string_view separator;
  for (const Value call : list.items()) {
    const std::size_t begin = out_.append(std::exchange(separator, "\n")).append(invoke_opener_).size();
    out_.append(qualified_name(call)).append("\">\n");
    note_spelt_tokens(begin);
    parameters(call["function"]["arguments"], call);
    out_ += invoke_closer_;
  }
  out_ += block_closer_;
}

void PromptText::text(Value string) {
  const std::size_t begin = out_.size();
  string.append_to(out_);
  note_spelt_tokens(begin);
  if (token_splits_ == nullptr && dialect_.has_rich_content &&
      find_rare(std::string_view(out_).substr(begin), kImage) != std::string_view::npos) {
    throw Rejected{"bad_image", string, "text may not hold the image token"};
  }
}

void PromptText::list_content(Value list, bool names_unsupported) {
  std::string_view separator;
  for (const Value item : list.items()) {
    const Value type = item["type"];
    const bool is_image = dialect_.has_rich_content && (type.is("image") || type.is("image_url"));
    if (!is_image && !type.is("text") && !names_unsupported) continue;
    out_ += std::exchange(separator, "\n\n");
    if (type.is("text")) {
      text(item["text"]);
    } else if (!is_image) {
      out_ += fmt::format("[Unsupported {}]", type.is_set() ? type.string_or_raw() : "None");
    } else if (std::ranges::any_of(
                   std::array{item["image_url"].is_object() ? item["image_url"]["url"] : item["image_url"],
                              item["source"], item["url"], item["data"]},
                   &Value::is_filled)) {
      out_ += kImage;
    } else {
      throw Rejected{"bad_image", item, "an image needs a source"};
    }
  }
}

void PromptText::plain_content(Value content) {
  if (content.is_array()) {
    list_content(content, false);
  } else if (content.is_set() && !content.is_string()) {
    throw Rejected{"bad_content", content, "content must be a string"};
  } else {
    text(content);
  }
}

void PromptText::user_content(Value content) {
  if (content.is_array() && dialect_.has_rich_content) {
    list_content(content, true);
  } else if (content.is_string() || !content.exists()) {
    text(content);
  } else {
    throw Rejected{"bad_content", content, fmt::format("in {}, a user's content must be a string", dialect_.id)};
  }
}

void PromptText::result_content(Value content) {
  if (content.is_array()) {
    list_content(content, dialect_.names_unsupported_results);
  } else if (content.type() == json::Type::null) {
    out_ += "None";  // As Python prints it.
  } else {
    plain_content(content);
  }
}

}  // namespace tooltrace::dsml
