#include "servers/hosted_shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "json/string.hpp"
#include "support/number.hpp"

namespace tooltrace::servers::shape {
namespace {

using json::Type;
using json::Value;
using Result = std::optional<Mismatch>;

bool is_integer(Value value) {
  return value.integer() || (value.type() == Type::number && parse_number<std::uint64_t>(value.raw()));
}

std::string described(Value value) {
  switch (value.type()) {
    case Type::boolean:
      return fmt::format("boolean `{}`", value.raw());
    case Type::number:
      return fmt::format("{} `{}`", is_integer(value) ? "integer" : "floating point", value.raw());
    case Type::string:
      return "string " + json::quote(value.string());
    case Type::array:
      return "sequence";
    case Type::object:
      return "map";
    default:
      return "null";
  }
}

Result wrong_type(Value value, std::string_view expected) {
  return Mismatch{fmt::format("invalid type: {}, expected {}", described(value), expected)};
}

Result out_of_range(Value value, std::string_view expected) {
  return Mismatch{fmt::format("invalid value: {}, expected {}", described(value), expected)};
}

Result missing(std::string_view name) { return Mismatch{fmt::format("missing field `{}`", name)}; }

Result unknown_word(Value value, const std::vector<std::string_view>& known) {
  if (!value.is_string()) return wrong_type(value, "a string");
  std::string list = known.size() > 2 ? "one of " : "";
  const std::string_view between = known.size() > 2 ? ", " : " or ";
  std::string_view separator;
  for (const std::string_view word : known) list += fmt::format("{}`{}`", std::exchange(separator, between), word);
  return Mismatch{fmt::format("unknown variant `{}`, expected {}", value.string(), list)};
}

Result under(std::string_view key, Result found) {
  if (found) found->path.insert(0, fmt::format(".{}", key));
  return found;
}

Shape of_type(Type type, std::string_view expected) {
  return [=](Value value) { return value.type() == type ? Result() : wrong_type(value, expected); };
}

}  // namespace

Field required(std::string_view name, Shape shape) { return {name, std::move(shape), true}; }

Field nullable(std::string_view name, Shape shape) {
  return {name, [inner = std::move(shape)](Value value) { return value.is_set() ? inner(value) : Result(); }};
}

Shape anything() {
  return [](Value /*value*/) { return Result(); };
}

Shape text() { return of_type(Type::string, "a string"); }
Shape flag() { return of_type(Type::boolean, "a boolean"); }
Shape number() { return of_type(Type::number, "a number"); }

Shape signed_integer() {
  return [](Value value) {
    if (!is_integer(value)) return wrong_type(value, "i64");
    return value.integer() ? Result() : out_of_range(value, "i64");
  };
}

Shape unsigned_integer(unsigned bits) {
  return
      [most = std::numeric_limits<std::uint64_t>::max() >> (64U - bits), name = fmt::format("u{}", bits)](Value value) {
        if (!is_integer(value)) return wrong_type(value, name);
        const std::optional<std::uint64_t> given = parse_number<std::uint64_t>(value.raw());
        return given && *given <= most ? Result() : out_of_range(value, name);
      };
}

Shape one_of(std::initializer_list<std::string_view> words) {
  return [known = std::vector(words)](Value value) {
    const auto is_it = [value](std::string_view word) { return value.is(word); };
    return std::ranges::any_of(known, is_it) ? Result() : unknown_word(value, known);
  };
}

Shape list_of(Shape item) {
  return [inner = std::move(item)](Value value) {
    if (!value.is_array()) return wrong_type(value, "a sequence");
    std::size_t index = 0;
    for (const Value each : value.items()) {
      if (Result found = inner(each)) {
        found->path.insert(0, fmt::format("[{}]", index));
        return found;
      }
      ++index;
    }
    return Result();
  };
}

Shape map_of(Shape member) {
  return [inner = std::move(member)](Value value) {
    if (!value.is_object()) return wrong_type(value, "a map");
    for (const json::Member each : value.members()) {
      if (Result found = inner(each.value)) return under(each.key.string(), std::move(found));
    }
    return Result();
  };
}

Shape record(std::initializer_list<Field> fields) {
  return [known = std::vector(fields)](Value value) {
    if (!value.is_object()) return wrong_type(value, "an object");
    // Members are read in the order of the body, and a missing one shows only at the end.
    for (const json::Member member : value.members()) {
      const auto field = std::ranges::find_if(known, [&](const Field& each) { return member.key.is(each.name); });
      if (field == known.end()) continue;
      if (Result found = field->shape(member.value)) return under(field->name, std::move(found));
    }
    for (const Field& field : known) {
      if (field.is_required && !value[field.name].exists()) return missing(field.name);
    }
    return Result();
  };
}

Shape text_or_list_of(Shape item, std::string_view cause) {
  return [list = list_of(std::move(item)), cause](Value value) {
    if (value.is_array()) return list(value);
    return value.is_string() ? Result() : Mismatch{std::string(cause)};
  };
}

Shape tagged(std::string_view tag, std::initializer_list<Variant> variants, Others others) {
  return [tag, others, known = std::vector(variants)](Value value) {
    if (!value.is_object()) return wrong_type(value, "an object");
    const Value name = value[tag];
    if (!name.exists()) return missing(tag);
    const auto variant = std::ranges::find_if(known, [name](const Variant& each) { return name.is(each.name); });
    if (variant != known.end()) {
      // The API's path ends at such an object, however deep in it the mismatch lies.
      Result found = variant->shape(value);
      if (found) found->path.clear();
      return found;
    }
    if (others == Others::ignored && name.is_string()) return Result();
    std::vector<std::string_view> names(known.size());
    std::ranges::transform(known, names.begin(), &Variant::name);
    return under(tag, unknown_word(name, names));
  };
}

}  // namespace tooltrace::servers::shape
