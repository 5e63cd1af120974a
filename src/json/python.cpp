#include "json/python.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "json/string.hpp"
#include "support/text.hpp"

namespace tooltrace::json {
namespace {

void append_number(std::string& out, Value value) {
  const std::string_view raw = value.raw();
  if (raw.find_first_of(".eE") == std::string_view::npos) {
    out += raw == "-0" ? "0" : raw;  // An integer of any size, NaN or Infinity.
    return;
  }
  const double number = value.number().value_or(0);
  if (std::isinf(number)) {
    out += number < 0 ? "-Infinity" : "Infinity";
    return;
  }
  // fmt turns to an exponent where Python does, below 1e-4 and from 1e16.
  const std::string digits = fmt::format("{}", number);
  out += digits;
  if (digits.find_first_of(".e") == std::string::npos) out += ".0";
}

}  // namespace

std::vector<Member> distinct_members(Value object) {
  constexpr std::size_t kFewEnoughToSearch = 16;
  std::vector<Member> members;
  members.reserve(object.size());
  std::unordered_map<Hash, std::size_t> places;
  for (const Member member : object.members()) {
    std::size_t place = 0;
    if (members.capacity() <= kFewEnoughToSearch) {
      while (place < members.size() && !same(members[place].key, member.key)) ++place;
    } else {
      place = places.try_emplace(meaning(member.key), members.size()).first->second;
    }
    if (place == members.size()) members.push_back(member);
    members[place].value = member.value;
  }
  return members;
}

void append_python(std::string& out, Value value) {
  std::string_view separator;
  if (value.is_object()) {
    out += '{';
    for (const Member member : distinct_members(value)) {
      append_python(out += std::exchange(separator, ", "), member.key);
      append_python(out += ": ", member.value);
    }
    out += '}';
  } else if (value.is_array()) {
    out += '[';
    for (const Value item : value.items()) append_python(out += std::exchange(separator, ", "), item);
    out += ']';
  } else if (value.type() == Type::number) {
    append_number(out, value);
  } else if (value.has_escapes()) {
    append_quoted(out, value.string());
  } else {
    out += value.exists() ? value.raw() : "null";
  }
}

}  // namespace tooltrace::json
