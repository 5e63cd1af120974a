#include "conversation/schema.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <unordered_set>

#include "support/cache.hpp"
#include "support/text.hpp"

namespace tooltrace {
namespace {

using json::Type;
using json::Value;
using Violation = std::optional<std::string>;

constexpr int kMaxSchemaDepth = 96;
constexpr std::size_t kBaseSteps = 20'000;
constexpr std::size_t kStepsPerByte = 8;

std::string_view type_name(Value value) {
  constexpr std::array<std::string_view, 7> kNames = {"nothing", "null",  "boolean", "number",
                                                      "string",  "array", "object"};
  return kNames.at(static_cast<std::size_t>(value.type()));
}

bool has_type(Value value, Value type) {
  if (type.is_array()) return std::ranges::any_of(type.items(), [&](Value one) { return has_type(value, one); });
  if (type.is("integer")) {
    const std::optional<double> number = value.number();
    return number && *number == std::floor(*number);
  }
  constexpr std::array<std::string_view, 6> kKnown = {"null", "boolean", "number", "string", "array", "object"};
  return type.is(type_name(value)) || std::ranges::none_of(kKnown, [&](auto name) { return type.is(name); });
}

/// Nothing if RE2 cannot read the pattern.
std::optional<bool> matches(Value pattern, const std::string& text) {
  constexpr std::size_t kCompiledBytes = 16'384;
  thread_local Cache<Hash, std::unique_ptr<RE2>> compiled(256 * kCompiledBytes);
  const Hash key = hash(pattern.raw());
  const std::unique_ptr<RE2>* expression = compiled.find(key);
  if (expression == nullptr) {
    expression = &compiled.put(key, std::make_unique<RE2>(pattern.string(), RE2::Quiet), kCompiledBytes);
  }
  return (*expression)->ok() ? std::optional(RE2::PartialMatch(text, **expression)) : std::nullopt;
}

Violation check_count(Value schema, std::string_view least, std::string_view most, std::size_t count) {
  const auto size = static_cast<double>(count);
  for (const auto& [keyword, broken] : {std::pair(least, size < schema[least].number().value_or(size)),
                                        std::pair(most, size > schema[most].number().value_or(size))}) {
    if (broken) return fmt::format(": its size is {}, but {} is {}", count, keyword, schema[keyword].raw());
  }
  return std::nullopt;
}

Violation check_number(Value schema, Value value) {
  const double number = value.number().value_or(0);
  const auto bound = [&](std::string_view keyword) { return schema[keyword].number().value_or(NAN); };
  for (const auto& [keyword, broken] :
       {std::pair("minimum", number < bound("minimum")), std::pair("maximum", number > bound("maximum")),
        std::pair("exclusiveMinimum", number <= bound("exclusiveMinimum")),
        std::pair("exclusiveMaximum", number >= bound("exclusiveMaximum"))}) {
    if (broken) return fmt::format(": {}, but {} is {}", value.raw(), keyword, schema[keyword].raw());
  }
  return std::nullopt;
}

Violation check_string(Value schema, Value value) {
  const Value pattern = schema["pattern"];
  if (!pattern.is_string() && !schema["minLength"].exists() && !schema["maxLength"].exists()) return std::nullopt;
  const std::string text = value.string();
  if (pattern.is_string() && !matches(pattern, text).value_or(true)) {
    return fmt::format(": it does not match the pattern {}", pattern.raw());
  }
  const auto characters = std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
  return check_count(schema, "minLength", "maxLength", static_cast<std::size_t>(characters));
}

/// A violation starts with the path below the value that was checked, and each level puts its own step in front.
class Checker {
 public:
  Checker(Value root, Value value) : root_(root), steps_left_(kBaseSteps + (kStepsPerByte * value.raw().size())) {}

  [[nodiscard]] bool gave_up() const { return gave_up_; }

  Violation check(Value schema, Value value, int depth) {
    if (schema.is_false()) return ": the schema does not allow it";
    if (!schema.is_object() || gave_up_) return std::nullopt;
    if (depth > kMaxSchemaDepth || steps_left_-- == 0) {
      gave_up_ = true;
      return std::nullopt;
    }
    if (value.type() == Type::null && schema["nullable"].is_true()) return std::nullopt;
    if (Violation found = check_identity(schema, value)) return found;
    if (Violation found = check_combinations(schema, value, depth + 1)) return found;
    switch (value.type()) {
      case Type::number:
        return check_number(schema, value);
      case Type::string:
        return check_string(schema, value);
      case Type::array:
        return check_array(schema, value, depth + 1);
      case Type::object:
        return check_object(schema, value, depth + 1);
      default:
        return std::nullopt;
    }
  }

 private:
  static Violation check_identity(Value schema, Value value) {
    if (const Value type = schema["type"]; type.is_filled() && !has_type(value, type)) {
      return fmt::format(": it is of type {}, but the schema asks for {}", type_name(value), type.string_or_raw());
    }
    const auto is_value = [&](Value option) { return json::same(option, value); };
    if (const Value options = schema["enum"]; options.is_filled() && std::ranges::none_of(options.items(), is_value)) {
      return fmt::format(": {} is not one of {}", abridge(value.raw(), 60), abridge(options.raw(), 120));
    }
    if (const Value constant = schema["const"]; constant.exists() && !is_value(constant)) {
      return fmt::format(": it must be {}", abridge(constant.raw(), 60));
    }
    return std::nullopt;
  }

  Violation check_combinations(Value schema, Value value, int depth) {
    if (const Value reference = schema["$ref"]; reference.is_string()) {
      if (Violation found = check(resolve_reference(root_, reference), value, depth)) return found;
    }
    for (const Value part : schema["allOf"].items()) {
      if (Violation found = check(part, value, depth)) return found;
    }
    // An unchecked keyword can make a second branch seem to fit, so oneOf is read as anyOf.
    for (const Value branches : {schema["anyOf"], schema["oneOf"]}) {
      if (branches.is_array() && branches.is_filled() && std::ranges::all_of(branches.items(), [&](Value branch) {
            return check(branch, value, depth).has_value();
          })) {
        return ": it fits none of the alternatives in the schema";
      }
    }
    return std::nullopt;
  }

  Violation check_array(Value schema, Value array, int depth) {
    const Value items = schema["items"];
    const Value leading = items.is_array() ? items : schema["prefixItems"];
    const Value rest = items.is_array() ? schema["additionalItems"] : items;
    const bool unique = schema["uniqueItems"].is_true();
    std::unordered_set<Hash> seen;
    std::size_t index = 0;
    for (const Value item : array.items()) {
      const Value own = leading.at(index);
      if (Violation found = check(own.exists() ? own : rest, item, depth)) return fmt::format("[{}]{}", index, *found);
      if (unique && !seen.insert(json::meaning(item)).second) return fmt::format("[{}]: it is a repeat", index);
      ++index;
    }
    return check_count(schema, "minItems", "maxItems", index);
  }

  Violation check_member(Value schema, const std::string& key, Value value, int depth) {
    const Value own = schema["properties"][key];
    if (Violation found = check(own, value, depth)) return found;
    bool described = own.exists();
    for (const json::Member rule : schema["patternProperties"].members()) {
      const std::optional<bool> applies = matches(rule.key, key);
      described = described || applies.value_or(true);
      if (!applies.value_or(false)) continue;
      if (Violation found = check(rule.value, value, depth)) return found;
    }
    return described ? std::nullopt : check(schema["additionalProperties"], value, depth);
  }

  bool may_be_null(Value property, int depth) {
    static const json::Document kNullDocument("null");
    const bool typed = property["type"].exists() || property["anyOf"].exists() || property["oneOf"].exists();
    return typed && !check(property, kNullDocument.root(), depth);
  }

  Violation check_object(Value schema, Value object, int depth) {
    for (const Value name : schema["required"].items()) {
      const std::string key = name.string();
      if (!object[key].exists() && !may_be_null(schema["properties"][key], depth)) {
        return fmt::format(".{}: it is required, and missing", key);
      }
    }
    for (const json::Member member : object.members()) {
      const std::string key = member.key.string();
      if (Violation found = check_member(schema, key, member.value, depth)) return fmt::format(".{}{}", key, *found);
    }
    return check_count(schema, "minProperties", "maxProperties", object.size());
  }

  Value root_;
  std::size_t steps_left_;
  bool gave_up_ = false;
};

}  // namespace

Value resolve_reference(Value root, Value reference) {
  const std::string pointer = reference.string();
  if (pointer != "#" && !pointer.starts_with("#/")) return {};
  Value target = root;
  for (const std::string_view step : split(std::string_view(pointer).substr(1), '/')) {
    std::string key(step);
    replace_all(key, "~1", "/");
    replace_all(key, "~0", "~");
    if (!key.empty()) target = target[key];
  }
  return target;
}

std::optional<std::string> schema_violation(Value schema, Value value) {
  Checker checker(schema, value);
  const Violation found = checker.check(schema, value, 0);
  if (!found || checker.gave_up()) return std::nullopt;
  return found->starts_with('.') ? found->substr(1) : "arguments" + *found;
}

bool property_accepts(Value schema, std::string_view key, Value value) {
  Checker checker(schema, value);
  return !checker.check(schema["properties"][key], value, 0) || checker.gave_up();
}

}  // namespace tooltrace
