#include "servers/schema_fault.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "conversation/schema.hpp"
#include "json/string.hpp"
#include "support/text.hpp"

namespace tooltrace::servers {
namespace {

using json::Type;
using json::Value;
using SchemaFault = std::optional<std::string>;

/// What a keyword's value must be.
enum class Holds : std::uint8_t {
  schema,
  schema_list,
  schema_map,
  types,
  names,
  list,
  string,
  boolean,
  number,
  positive_number,
  count
};

/// Draft 2020-12 has a meta-schema for each of these, and they are applied in this order.
enum class Vocabulary : std::uint8_t { core, applicator, validation, annotation, format, earlier_drafts };

struct Keyword {
  std::string_view name;
  Holds holds;
  Vocabulary vocabulary;
  bool is_in_draft_7 = true;
};

constexpr auto kKeywords = std::to_array<Keyword>({
    {"$schema", Holds::string, Vocabulary::core},
    {"$ref", Holds::string, Vocabulary::core},
    {"$comment", Holds::string, Vocabulary::core},
    {"$defs", Holds::schema_map, Vocabulary::core, false},
    {"prefixItems", Holds::schema_list, Vocabulary::applicator, false},
    {"items", Holds::schema, Vocabulary::applicator},
    {"contains", Holds::schema, Vocabulary::applicator},
    {"additionalProperties", Holds::schema, Vocabulary::applicator},
    {"properties", Holds::schema_map, Vocabulary::applicator},
    {"patternProperties", Holds::schema_map, Vocabulary::applicator},
    {"propertyNames", Holds::schema, Vocabulary::applicator},
    {"if", Holds::schema, Vocabulary::applicator},
    {"then", Holds::schema, Vocabulary::applicator},
    {"else", Holds::schema, Vocabulary::applicator},
    {"allOf", Holds::schema_list, Vocabulary::applicator},
    {"anyOf", Holds::schema_list, Vocabulary::applicator},
    {"oneOf", Holds::schema_list, Vocabulary::applicator},
    {"not", Holds::schema, Vocabulary::applicator},
    {"type", Holds::types, Vocabulary::validation},
    {"enum", Holds::list, Vocabulary::validation},
    {"multipleOf", Holds::positive_number, Vocabulary::validation},
    {"maximum", Holds::number, Vocabulary::validation},
    {"exclusiveMaximum", Holds::number, Vocabulary::validation},
    {"minimum", Holds::number, Vocabulary::validation},
    {"exclusiveMinimum", Holds::number, Vocabulary::validation},
    {"maxLength", Holds::count, Vocabulary::validation},
    {"minLength", Holds::count, Vocabulary::validation},
    {"pattern", Holds::string, Vocabulary::validation},
    {"maxItems", Holds::count, Vocabulary::validation},
    {"minItems", Holds::count, Vocabulary::validation},
    {"uniqueItems", Holds::boolean, Vocabulary::validation},
    {"maxProperties", Holds::count, Vocabulary::validation},
    {"minProperties", Holds::count, Vocabulary::validation},
    {"required", Holds::names, Vocabulary::validation},
    {"title", Holds::string, Vocabulary::annotation},
    {"description", Holds::string, Vocabulary::annotation},
    {"deprecated", Holds::boolean, Vocabulary::annotation, false},
    {"readOnly", Holds::boolean, Vocabulary::annotation},
    {"examples", Holds::list, Vocabulary::annotation},
    {"format", Holds::string, Vocabulary::format},
    {"definitions", Holds::schema_map, Vocabulary::earlier_drafts},
});

SchemaFault unless(bool is_sound, Value value, std::string_view complaint) {
  return is_sound ? SchemaFault() : fmt::format("{} {}", compact(value), complaint);
}

SchemaFault unless_type(Value value, Type type, std::string_view name) {
  return value.type() == type ? SchemaFault() : fmt::format(R"({} is not of type "{}")", compact(value), name);
}

SchemaFault unless_one_form_fits(bool fits, Value value) {
  return unless(fits, value, "is not valid under any of the schemas listed in the 'anyOf' keyword");
}

bool has_distinct_items(Value list) {
  std::unordered_set<Hash> seen;
  return std::ranges::all_of(list.items(), [&seen](Value item) { return seen.insert(json::meaning(item)).second; });
}

bool names_types(Value value) {
  const auto is_type = [](Value name) {
    constexpr auto kTypes =
        std::to_array<std::string_view>({"array", "boolean", "integer", "null", "number", "object", "string"});
    return std::ranges::any_of(kTypes, [name](std::string_view type) { return name.is(type); });
  };
  if (!value.is_array()) return is_type(value);
  return value.is_filled() && std::ranges::all_of(value.items(), is_type) && has_distinct_items(value);
}

SchemaFault fault_in_names(Value value) {
  if (!has_distinct_items(value)) return unless(false, value, "has non-unique elements");
  for (const Value name : value.items()) {
    if (!name.is_string()) return unless_type(name, Type::string, "string");
  }
  return unless_type(value, Type::array, "array");
}

SchemaFault fault_in_count(Value value) {
  const std::optional<double> count = value.number();
  if (!count || *count != std::floor(*count)) return unless(false, value, R"(is not of type "integer")");
  return unless(*count >= 0, value, "is less than the minimum of 0");
}

/// RE2 lacks much that the API's engine has, so only its complaint about an open group is believed.
bool has_open_group(Value pattern) { return RE2(pattern.string(), RE2::Quiet).error_code() == RE2::ErrorMissingParen; }

class SchemaCheck {
 public:
  SchemaCheck(Value root, bool is_draft_7) : root_(root), is_draft_7_(is_draft_7) {}

  SchemaFault run() {
    if (SchemaFault fault = in_schema(root_)) return fault;
    return when_compiled_;
  }

 private:
  SchemaFault in_schema(Value schema) {
    if (!schema.is_object())
      return unless(schema.type() == Type::boolean, schema, R"(is not of types "boolean", "object")");
    SchemaFault first;
    Vocabulary first_in = Vocabulary::core;
    for (const json::Member member : schema.members()) {
      const auto* const keyword =
          std::ranges::find_if(kKeywords, [&](const Keyword& each) { return member.key.is(each.name); });
      if (keyword == kKeywords.end() || (is_draft_7_ && !keyword->is_in_draft_7)) continue;
      if (first && (is_draft_7_ || keyword->vocabulary >= first_in)) continue;
      if (SchemaFault fault = in_keyword(*keyword, member.value)) {
        first = std::move(fault);
        first_in = keyword->vocabulary;
      }
    }
    return first;
  }

  SchemaFault in_list(Value list) {
    if (!list.is_array()) return unless_type(list, Type::array, "array");
    for (const Value item : list.items()) {
      if (SchemaFault fault = in_schema(item)) return fault;
    }
    return unless(list.is_filled(), list, "has less than 1 item");
  }

  SchemaFault in_map(Value map) {
    for (const json::Member member : map.members()) {
      if (SchemaFault fault = in_schema(member.value)) return fault;
    }
    return unless_type(map, Type::object, "object");
  }

  SchemaFault in_keyword(const Keyword& keyword, Value value) {
    // In draft 7, a sound pattern is part of the schema's form.
    if (is_draft_7_ && keyword.name == "pattern" && value.is_string()) return compile(keyword.name, value);
    if (value.is_string() && !when_compiled_) when_compiled_ = compile(keyword.name, value);
    if (is_draft_7_ && keyword.name == "items")
      return unless_one_form_fits(!(value.is_array() ? in_list(value) : in_schema(value)), value);
    switch (keyword.holds) {
      case Holds::schema:
        return in_schema(value);
      case Holds::schema_list:
        return in_list(value);
      case Holds::schema_map:
        return in_map(value);
      case Holds::types:
        return unless_one_form_fits(names_types(value), value);
      case Holds::names:
        return fault_in_names(value);
      case Holds::list:
        return unless_type(value, Type::array, "array");
      case Holds::string:
        return unless_type(value, Type::string, "string");
      case Holds::boolean:
        return unless_type(value, Type::boolean, "boolean");
      case Holds::positive_number:
        if (value.number().value_or(1) <= 0) return unless(false, value, "is less than or equal to the minimum of 0");
        [[fallthrough]];
      case Holds::number:
        return unless_type(value, Type::number, "number");
      case Holds::count:
        return fault_in_count(value);
    }
    return std::nullopt;
  }

  [[nodiscard]] SchemaFault compile(std::string_view keyword, Value value) const {
    if (keyword == "pattern") return unless(!has_open_group(value), value, R"(is not a "regex")");
    if (keyword != "$ref") return std::nullopt;
    const std::string pointer = value.string();
    // resolve_reference() follows neither percent escapes nor indexes into lists.
    const bool is_followed = pointer.starts_with("#/") && pointer.find_first_of("%0123456789") == std::string::npos;
    if (!is_followed || resolve_reference(root_, value).exists()) return std::nullopt;
    return fmt::format("Pointer '{}' does not exist", pointer.substr(1));
  }

  Value root_;
  bool is_draft_7_;
  /// A fault of a pattern or a reference, which is told only if the schema's form is sound.
  SchemaFault when_compiled_;
};

}  // namespace

std::optional<std::string> schema_fault(Value schema) {
  const std::string draft = schema["$schema"].string();
  const bool is_draft_7 = contains(draft, "json-schema.org/draft-07/");
  const bool is_published = contains(draft, "json-schema.org/");
  if (is_published && !is_draft_7 && !contains(draft, "/draft/2020-12/")) return std::nullopt;
  SchemaFault fault = SchemaCheck(schema, is_draft_7).run();
  if (fault || is_published || draft.empty()) return fault;
  return fmt::format("Unknown meta-schema: '{}'. Custom meta-schemas must be registered in the registry before use",
                     draft);
}

std::string compact(Value value) {
  if (value.is_string()) return json::quote(value.string());
  if (!value.is_array() && !value.is_object()) return std::string(value.exists() ? value.raw() : "null");
  std::string inner;
  std::string_view separator;
  for (const Value item : value.items()) inner.append(std::exchange(separator, ",")).append(compact(item));
  for (const json::Member member : value.members())
    inner += fmt::format("{}{}:{}", std::exchange(separator, ","), compact(member.key), compact(member.value));
  return value.is_array() ? "[" + inner + "]" : "{" + inner + "}";
}

}  // namespace tooltrace::servers
