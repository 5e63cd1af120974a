// The part of `Calls` that reads and redacts schemas.
#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

#include "conversation/schema.hpp"
#include "json/write.hpp"
#include "redact/calls.hpp"
#include "redact/vocabulary.hpp"

namespace tooltrace::redact {
namespace {

using json::Raw;
using json::Value;

bool is_one_of(std::string_view keyword, std::initializer_list<std::string_view> keywords) {
  return std::ranges::find(keywords, keyword) != keywords.end();
}

bool holds_named_schemas(std::string_view keyword) {
  return is_one_of(keyword, {"properties", "$defs", "definitions"});
}

bool holds_schemas(std::string_view keyword) {
  return is_one_of(keyword, {"items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames",
                             "contains", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"});
}

bool is_bound(std::string_view keyword) {
  return is_one_of(keyword, {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"});
}

bool is_text_rule(std::string_view keyword) { return is_one_of(keyword, {"pattern", "minLength", "maxLength"}); }

/// The keywords of `schema` that limit a string's text, as a schema. Empty if there are none.
std::string text_rule_of(Value schema) {
  json::Object rule;
  for (const json::Member member : schema.members()) {
    if (is_text_rule(member.key.string())) rule.add(member.key.string(), Raw{member.value.raw()});
  }
  return rule.empty() ? "" : rule.take();
}

bool is_known_keyword(std::string_view keyword) {
  return holds_named_schemas(keyword) || holds_schemas(keyword) || is_bound(keyword) || is_label(keyword) ||
         is_one_of(keyword, {"$ref", "$schema", "$id", "enum", "const", "examples", "nullable", "uniqueItems",
                             "multipleOf", "deprecated"});
}

}  // namespace

void Calls::learn(const std::shared_ptr<const Toolset>& tools) {
  if (tools->empty() || tools->text() == tools_->text()) return;
  tools_ = tools;
  for (const Tool& tool : tools->all()) {
    names_.insert(tool.name);
    learn(tool.schema, tool.schema);
  }
}

void Calls::learn_text_rules(const std::string& name, Value schema, Value root, int depth) {
  if (!schema.is_object() || depth == 0) return;
  if (std::string rule = text_rule_of(schema); !rule.empty()) text_rules_[name].insert(std::move(rule));
  learn_text_rules(name, schema["items"], root, depth - 1);
  learn_text_rules(name, resolve_reference(root, schema["$ref"]), root, depth - 1);
  for (const std::string_view keyword : {"anyOf", "oneOf", "allOf"}) {
    for (const Value branch : schema[keyword].items()) learn_text_rules(name, branch, root, depth - 1);
  }
}

void Calls::learn(Value schema, Value root) {
  for (const Value branch : schema.items()) learn(branch, root);
  for (const json::Member member : schema.members()) {
    const std::string keyword = member.key.string();
    if (const auto bound = member.value.number(); bound && is_bound(keyword)) numbers_.add_bound(*bound);
    if (holds_schemas(keyword)) learn(member.value, root);
    if (!holds_named_schemas(keyword)) continue;
    for (const json::Member property : member.value.members()) {
      const std::string& name = *names_.insert(property.key.string()).first;
      learn_text_rules(name, property.value, root, 4);
      learn(property.value, root);
    }
  }
}

std::string Calls::schema_member(const std::string& keyword, Value value) {
  if (holds_schemas(keyword)) return schema(value);
  if (holds_named_schemas(keyword) && value.is_object()) {
    json::Object named;
    for (const json::Member member : value.members()) named.add(key(member.key.string()), Raw{schema(member.value)});
    return named.take();
  }
  // No pattern matches a key that has become a placeholder.
  if (keyword == "patternProperties" && !placeholders_.keeps(kArguments)) return R"({"":{}})";
  if (is_one_of(keyword, {"type", "required"}) && value.is_array()) {
    json::Array list;
    for (const Value item : value.items())
      list.add(Raw{item.is_string() ? schema_member(keyword, item) : arguments(item.raw())});
    return list.take();
  }
  const bool is_data = is_one_of(keyword, {"enum", "const", "default", "examples"});
  if (is_data || value.is_array() || value.is_object()) return arguments(value.raw());
  if (!value.is_string()) return is_known_keyword(keyword) ? std::string(value.raw()) : arguments(value.raw());

  const std::string text = value.string();
  if (keyword == "required") return json::quote(key(text));
  if (keyword == "type" || keyword == "format") return json::quote(placeholders_.label(text));
  const auto is_step = [this](std::string_view step) {
    return step == "#" || is_known_keyword(step) || is_declared_name(step);
  };
  if (keyword == "$ref" && std::ranges::all_of(split(text, '/'), is_step)) return std::string(value.raw());
  return json::quote(placeholders_.text(text, keyword == "pattern" ? kArguments : kPrompts));
}

std::string Calls::schema(Value schema) {
  if (schema.is_array()) {
    json::Array branches;
    for (const Value branch : schema.items()) branches.add(Raw{this->schema(branch)});
    return branches.take();
  }
  if (!schema.is_object()) return arguments(schema.raw());
  const bool replaces_rule = !placeholders_.keeps(kArguments) && !text_rule_of(schema).empty();
  json::Object out;
  for (const json::Member member : schema.members()) {
    const std::string keyword = member.key.string();
    if (replaces_rule && is_text_rule(keyword)) continue;
    out.add(is_known_keyword(keyword) ? keyword : placeholders_.text(keyword),
            Raw{schema_member(keyword, member.value)});
  }
  if (replaces_rule) {
    if (schema["minLength"].number() > 0) out.add("minLength", 1);
    out.add("pattern", fmt::format("^[^{}]*$", kUnfitMark));
  }
  return out.take();
}

}  // namespace tooltrace::redact
