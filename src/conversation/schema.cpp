#include "conversation/schema.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <unordered_set>
#include <utility>

#include "conversation/schema_keywords.hpp"
#include "support/cache.hpp"
#include "support/text.hpp"

namespace tooltrace {
namespace {

using json::Type;
using json::Value;
using Violation = std::optional<std::string>;

enum class Fit : std::uint8_t { no, unknown, yes };

/// From here on a double does not hold every integer.
constexpr double kFirstInexact = 9'007'199'254'740'992.0;
constexpr int kMaxSchemaDepth = 96;
constexpr std::size_t kBaseSteps = 20'000;
constexpr std::size_t kStepsPerByte = 8;

std::string_view type_name(Value value) {
  constexpr std::array<std::string_view, 7> kNames = {"nothing", "null",  "boolean", "number",
                                                      "string",  "array", "object"};
  return kNames.at(static_cast<std::size_t>(value.type()));
}

Fit fit_of_type(Value value, Value type) {
  if (type.is_array()) {
    Fit best = Fit::no;
    for (const Value one : type.items()) best = std::max(best, fit_of_type(value, one));
    return best;
  }
  if (type.is("integer")) {
    const std::optional<double> number = value.number();
    return number && *number == std::floor(*number) ? Fit::yes : Fit::no;
  }
  if (type.is(type_name(value))) return Fit::yes;
  constexpr std::array<std::string_view, 6> kKnown = {"null", "boolean", "number", "string", "array", "object"};
  return std::ranges::any_of(kKnown, [&](auto name) { return type.is(name); }) ? Fit::no : Fit::unknown;
}

Fit fit_of_multiple(double number, double step) {
  constexpr double kRounding = 1e-15;
  const double times = number / step;
  if (step <= 0 || std::abs(number) >= kFirstInexact || std::abs(times) >= kFirstInexact) return Fit::unknown;
  if (step == std::floor(step)) return std::fmod(number, step) == 0 ? Fit::yes : Fit::no;
  // 0.3 is a multiple of 0.1, although their doubles are not.
  return std::abs(times - std::round(times)) <= kRounding * std::abs(times) ? Fit::yes : Fit::no;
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

/// A violation starts with the path below the value that was checked, and each level puts its own step in front.
class Checker {
 public:
  Checker(Value root, Value value) : root_(root), steps_left_(kBaseSteps + (kStepsPerByte * value.raw().size())) {}

  [[nodiscard]] bool gave_up() const { return gave_up_; }

  /// A doubt inside `schema` goes into the result, and no further: a branch that is not taken does not count.
  Fit fit(Value schema, Value value, int depth) {
    const bool had_doubt = std::exchange(has_doubt_, false);
    const bool is_broken = check(schema, value, depth).has_value();
    const bool is_doubtful = std::exchange(has_doubt_, had_doubt);
    if (gave_up_) return Fit::unknown;
    if (is_broken) return Fit::no;
    return is_doubtful ? Fit::unknown : Fit::yes;
  }

  Violation check(Value schema, Value value, int depth) {
    if (schema.is_false()) return ": the schema does not allow it";
    doubt_if(schema.is_set() && !schema.is_object() && !schema.is_true());
    if (!schema.is_object() || gave_up_) return std::nullopt;
    if (depth > kMaxSchemaDepth || steps_left_-- == 0) {
      gave_up_ = true;
      return std::nullopt;
    }
    doubt_if(!has_only_known_keywords(schema));
    // An inner $id changes what the references below it point to.
    doubt_if(depth > 0 && schema["$id"].is_string() && schema.raw().size() != root_.raw().size() &&
             contains(schema.raw(), "\"$ref\""));
    if (value.type() == Type::null && schema["nullable"].is_true()) return std::nullopt;
    if (Violation found = check_identity(schema, value)) return found;
    if (Violation found = check_combinations(schema, value, depth + 1)) return found;
    if (Violation found = check_conditions(schema, value, depth + 1)) return found;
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
  struct Tally {
    std::size_t sure = 0;
    std::size_t possible = 0;

    void add(Fit fit) {
      if (fit == Fit::yes) ++sure;
      if (fit != Fit::no) ++possible;
    }
  };

  void doubt_if(bool is_unchecked) { has_doubt_ = has_doubt_ || is_unchecked; }

  bool fails(Fit outcome) {
    doubt_if(outcome == Fit::unknown);
    return outcome == Fit::no;
  }

  /// Whether the number of fits is surely outside the bounds.
  bool is_outside(Tally tally, double least, double most) {
    const auto sure = static_cast<double>(tally.sure);
    const auto possible = static_cast<double>(tally.possible);
    doubt_if(sure < least || possible > most);
    return possible < least || sure > most;
  }

  Violation check_identity(Value schema, Value value) {
    if (const Value type = schema["type"]; type.is_filled() && fails(fit_of_type(value, type))) {
      return fmt::format(": it is of type {}, but the schema asks for {}", type_name(value), type.string_or_raw());
    }
    const auto is_value = [&](Value option) { return json::same(option, value); };
    if (const Value options = schema["enum"];
        options.is_array() && options.is_filled() && std::ranges::none_of(options.items(), is_value)) {
      return fmt::format(": {} is not one of {}", abridge(value.raw(), 60), abridge(options.raw(), 120));
    }
    if (const Value constant = schema["const"]; constant.exists() && !is_value(constant)) {
      return fmt::format(": it must be {}", abridge(constant.raw(), 60));
    }
    return std::nullopt;
  }

  Violation check_alternatives(Value branches, bool only_one, Value value, int depth) {
    if (!branches.is_array() || !branches.is_filled()) return std::nullopt;
    Tally tally;
    for (const Value branch : branches.items()) {
      tally.add(fit(branch, value, depth));
      if (tally.sure > 0 && !only_one) return std::nullopt;
    }
    if (!is_outside(tally, 1, only_one ? 1 : INFINITY)) return std::nullopt;
    return tally.possible == 0 ? ": it fits none of the alternatives in the schema"
                               : ": it fits more than one of the alternatives in oneOf";
  }

  Violation check_combinations(Value schema, Value value, int depth) {
    if (const Value reference = schema["$ref"]; reference.is_string()) {
      const Value target = resolve_reference(root_, reference);
      doubt_if(!target.is_set());
      if (Violation found = check(target, value, depth)) return found;
    }
    for (const Value part : schema["allOf"].items()) {
      if (Violation found = check(part, value, depth)) return found;
    }
    if (Violation found = check_alternatives(schema["anyOf"], false, value, depth)) return found;
    return check_alternatives(schema["oneOf"], true, value, depth);
  }

  Violation check_conditions(Value schema, Value value, int depth) {
    if (const Value forbidden = schema["not"]; forbidden.is_set()) {
      const Fit outcome = fit(forbidden, value, depth);
      if (outcome == Fit::yes) return fmt::format(": the schema forbids {}", abridge(forbidden.raw(), 120));
      doubt_if(outcome == Fit::unknown);
    }
    if (!schema["if"].is_set()) return std::nullopt;
    const Fit condition = fit(schema["if"], value, depth);
    doubt_if(condition == Fit::unknown);
    if (condition == Fit::unknown) return std::nullopt;
    return check(schema[condition == Fit::yes ? "then" : "else"], value, depth);
  }

  Violation check_number(Value schema, Value value) {
    const double number = value.number().value_or(NAN);
    const auto bound = [&](std::string_view keyword) { return schema[keyword].number().value_or(NAN); };
    const bool is_no_multiple = !std::isnan(bound("multipleOf")) && fails(fit_of_multiple(number, bound("multipleOf")));
    doubt_if(!std::isfinite(number));
    for (const auto& [keyword, broken] :
         {std::pair("minimum", number < bound("minimum")), std::pair("maximum", number > bound("maximum")),
          std::pair("exclusiveMinimum", number <= bound("exclusiveMinimum")),
          std::pair("exclusiveMaximum", number >= bound("exclusiveMaximum")),
          std::pair("multipleOf", is_no_multiple)}) {
      if (broken) return fmt::format(": {}, but {} is {}", value.raw(), keyword, schema[keyword].raw());
      doubt_if(std::abs(number) >= kFirstInexact && number == bound(keyword) && value.raw() != schema[keyword].raw());
    }
    return std::nullopt;
  }

  Violation check_string(Value schema, Value value) {
    const Value pattern = schema["pattern"];
    if (!pattern.is_string() && !schema["minLength"].exists() && !schema["maxLength"].exists()) return std::nullopt;
    const std::string text = value.string();
    const std::optional<bool> is_match = pattern.is_string() ? matches(pattern, text) : true;
    doubt_if(!is_match.has_value());
    if (!is_match.value_or(true)) return fmt::format(": it does not match the pattern {}", pattern.raw());
    const auto characters = std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
    return check_count(schema, "minLength", "maxLength", static_cast<std::size_t>(characters));
  }

  Violation check_contains(Value schema, Value array, int depth) {
    const Value wanted = schema["contains"];
    if (!wanted.is_set()) return std::nullopt;
    Tally tally;
    for (const Value item : array.items()) tally.add(fit(wanted, item, depth));
    if (!is_outside(tally, schema["minContains"].number().value_or(1),
                    schema["maxContains"].number().value_or(INFINITY)))
      return std::nullopt;
    return fmt::format(": it has the wrong number of items that fit {}", abridge(wanted.raw(), 120));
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
    if (Violation found = check_contains(schema, array, depth)) return found;
    return check_count(schema, "minItems", "maxItems", index);
  }

  Violation check_member(Value schema, const std::string& key, json::Member member, int depth) {
    if (check(schema["propertyNames"], member.key, depth)) return ": the schema does not allow this name";
    const Value own = schema["properties"][key];
    if (Violation found = check(own, member.value, depth)) return found;
    bool described = own.exists();
    for (const json::Member rule : schema["patternProperties"].members()) {
      const std::optional<bool> applies = matches(rule.key, key);
      doubt_if(!applies.has_value());
      described = described || applies.value_or(true);
      if (!applies.value_or(false)) continue;
      if (Violation found = check(rule.value, member.value, depth)) return found;
    }
    return described ? std::nullopt : check(schema["additionalProperties"], member.value, depth);
  }

  bool may_be_null(Value property, int depth) {
    static const json::Document kNullDocument("null");
    const bool typed = property["type"].exists() || property["anyOf"].exists() || property["oneOf"].exists();
    return typed && fit(property, kNullDocument.root(), depth) != Fit::no;
  }

  Violation check_required(Value schema, Value names, Value object, int depth) {
    for (const Value name : names.items()) {
      const std::string key = name.string();
      if (object[key].exists()) continue;
      if (!may_be_null(schema["properties"][key], depth)) return fmt::format(".{}: it is required, and missing", key);
      // Only in the shape of strict mode, which pi uses, is this sure to be an optional property.
      const bool is_strict = schema["additionalProperties"].is_false() && names.size() == schema["properties"].size();
      doubt_if(!is_strict);
    }
    return std::nullopt;
  }

  Violation check_dependencies(Value schema, Value object, int depth) {
    for (const std::string_view keyword : {"dependentRequired", "dependentSchemas", "dependencies"}) {
      for (const json::Member rule : schema[keyword].members()) {
        if (!object[rule.key.string()].exists()) continue;
        Violation found = rule.value.is_array() ? check_required(schema, rule.value, object, depth)
                                                : check(rule.value, object, depth);
        if (found) return found;
      }
    }
    return std::nullopt;
  }

  Violation check_object(Value schema, Value object, int depth) {
    if (Violation found = check_required(schema, schema["required"], object, depth)) return found;
    if (Violation found = check_dependencies(schema, object, depth)) return found;
    for (const json::Member member : object.members()) {
      const std::string key = member.key.string();
      if (Violation found = check_member(schema, key, member, depth)) return fmt::format(".{}{}", key, *found);
    }
    return check_count(schema, "minProperties", "maxProperties", object.size());
  }

  Value root_;
  std::size_t steps_left_;
  bool gave_up_ = false;
  /// Some rule could not be judged.
  bool has_doubt_ = false;
};

/// Parsers differ in which of the two values they keep.
bool repeats_a_key(Value value) {
  std::unordered_set<std::string> keys;
  return std::ranges::any_of(value.items(), repeats_a_key) ||
         std::ranges::any_of(value.members(), [&keys](json::Member member) {
           return !keys.insert(member.key.string()).second || repeats_a_key(member.value);
         });
}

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

bool surely_fits(Value schema, Value value) {
  return Checker(schema, value).fit(schema, value, 0) == Fit::yes && !repeats_a_key(value);
}

bool property_accepts(Value schema, std::string_view key, Value value) {
  Checker checker(schema, value);
  return !checker.check(schema["properties"][key], value, 0) || checker.gave_up();
}

}  // namespace tooltrace
