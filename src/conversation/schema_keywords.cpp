#include "conversation/schema_keywords.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace tooltrace {
namespace {

/// These say nothing of which values are valid. That includes `format`, unless a validator is told otherwise.
constexpr auto kAnnotations = std::to_array<std::string_view>({"$schema",
                                                               "$id",
                                                               "id",
                                                               "$anchor",
                                                               "$comment",
                                                               "$defs",
                                                               "definitions",
                                                               "title",
                                                               "description",
                                                               "default",
                                                               "example",
                                                               "examples",
                                                               "deprecated",
                                                               "readOnly",
                                                               "writeOnly",
                                                               "format",
                                                               "contentEncoding",
                                                               "contentMediaType",
                                                               "contentSchema",
                                                               "discriminator",
                                                               "markdownDescription",
                                                               "enumDescriptions",
                                                               "enumNames",
                                                               "errorMessage",
                                                               "propertyOrdering",
                                                               "strict"});

constexpr auto kNumberKeywords = std::to_array<std::string_view>(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems",
     "maxItems", "minContains", "maxContains", "minProperties", "maxProperties"});

constexpr auto kSchemaKeywords = std::to_array<std::string_view>(
    {"not", "if", "then", "else", "contains", "additionalItems", "additionalProperties", "propertyNames"});

constexpr auto kMapKeywords = std::to_array<std::string_view>(
    {"properties", "patternProperties", "dependentRequired", "dependentSchemas", "dependencies"});

constexpr auto kChoiceKeywords = std::to_array<std::string_view>({"enum", "anyOf", "oneOf"});

bool is_known_keyword(std::string_view key, json::Value value) {
  const auto is_in = [key](const auto& keywords) { return std::ranges::find(keywords, key) != keywords.end(); };
  const bool is_boolean = value.type() == json::Type::boolean;
  // Generators write null for a keyword that they leave out.
  if (!value.is_set() || key == "const" || key.starts_with("x-") || is_in(kAnnotations)) return true;
  if (is_in(kNumberKeywords)) return value.number().has_value();
  if (is_in(kSchemaKeywords)) return value.is_object() || is_boolean;
  if (is_in(kMapKeywords)) return value.is_object();
  if (is_in(kChoiceKeywords)) return value.is_array() && value.is_filled();
  if (key == "required") return value.is_array() && std::ranges::all_of(value.items(), &json::Value::is_string);
  if (key == "allOf" || key == "prefixItems") return value.is_array();
  if (key == "items") return value.is_object() || value.is_array() || is_boolean;
  if (key == "type") return value.is_filled() && !value.is_object();
  if (key == "pattern" || key == "$ref") return value.is_string();
  return (key == "uniqueItems" || key == "nullable") && is_boolean;
}

}  // namespace

bool has_only_known_keywords(json::Value schema) {
  return std::ranges::all_of(schema.members(),
                             [](json::Member member) { return is_known_keyword(member.key.string(), member.value); });
}

}  // namespace tooltrace
