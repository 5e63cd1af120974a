#include "json/value.hpp"

#include <bit>
#include <charconv>
#include <cstdlib>
#include <iterator>

#include "json/string.hpp"
#include "support/number.hpp"

namespace tooltrace::json {
namespace {

Hash number_meaning(Value value) {
  constexpr std::size_t kDigitsThatADoubleHolds = 15;
  const std::string_view raw = value.raw();
  if (raw.size() > kDigitsThatADoubleHolds && raw.find_first_of(".eE") == std::string_view::npos) return hash(raw);
  return std::bit_cast<Hash>(value.number().value_or(0) + 0.0);  // Adding zero turns -0 into 0.
}

}  // namespace

bool Value::is_filled() const { return is_string() ? node_->size > 2 : exists() && node_->descendants > 0; }

bool Value::decodes_to(std::string_view text) const { return string() == text; }

void Value::append_to(std::string& out) const {
  if (!is_string()) return;
  const std::string_view body = raw().substr(1, node_->size - 2);
  if (node_->escaped) {
    append_unescaped(out, body);
  } else {
    out += body;
  }
}

std::string Value::string() const {
  std::string text;
  append_to(text);
  return text;
}

std::string Value::string_or_raw() const { return is_string() || !is_set() ? string() : std::string(raw()); }

std::optional<double> Value::number() const {
  if (type() != Type::number) return std::nullopt;
  return std::strtod(std::string(raw()).c_str(), nullptr);
}

std::optional<std::int64_t> Value::integer() const {
  return type() == Type::number ? parse_number<std::int64_t>(raw()) : std::nullopt;
}

Value Value::at(std::size_t index) const {
  for (const Value item : items()) {
    if (index-- == 0) return item;
  }
  return {};
}

std::size_t Value::size() const {
  return static_cast<std::size_t>(is_object() ? std::ranges::distance(members()) : std::ranges::distance(items()));
}

Hash meaning(Value value) {
  Hash content = 0;
  switch (value.type()) {
    case Type::string:
      content = hash(value.string());
      break;
    case Type::number:
      content = number_meaning(value);
      break;
    case Type::array:
      for (const Value item : value.items()) content = mix(content, meaning(item));
      break;
    case Type::object:
      for (const Member member : value.members()) content += mix(meaning(member.key), meaning(member.value));
      break;
    default:
      content = hash(value.raw());
  }
  return mix(static_cast<Hash>(value.type()), content);
}

}  // namespace tooltrace::json
