#include "json/outline.hpp"

#include <simdjson.h>

#include "json/value.hpp"
#include "support/text.hpp"

namespace tooltrace::json {
namespace {

static_assert(kOutlinePadding >= simdjson::SIMDJSON_PADDING);

/// A parser's tables take several times the size of its largest input, so a huge one gets a parser of its own.
constexpr std::size_t kLargestForSharedParser = std::size_t{8} << 20U;

/// `padded` is `text` or a copy of it.
bool outline_quickly(simdjson::padded_string_view padded, std::string_view text, std::string_view list_key,
                     Outline& result) {
  thread_local simdjson::ondemand::parser shared_parser;
  simdjson::ondemand::parser own_parser;
  simdjson::ondemand::parser& parser = text.size() > kLargestForSharedParser ? own_parser : shared_parser;
  const auto original = [&](std::string_view part) { return span_of(trim(part), padded).in(text); };
  try {
    simdjson::ondemand::document document = parser.iterate(padded);
    for (simdjson::ondemand::field field : document.get_object()) {
      std::string key(std::string_view(field.unescaped_key()));
      simdjson::ondemand::value value = field.value();
      if (key == list_key) result.items.clear();
      if (key != list_key || value.type() != simdjson::ondemand::json_type::array) {
        result.members.push_back({std::move(key), original(simdjson::to_json_string(value))});
        continue;
      }
      Span list = span_of(original(value.raw_json_token()), text);
      for (simdjson::ondemand::value item : value.get_array()) {
        result.items.push_back(original(simdjson::to_json_string(item)));
        list.end = span_of(result.items.back(), text).end;
      }
      list.end = text.find(']', list.end) + 1;
      result.members.push_back({std::move(key), list.in(text)});
    }
    return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  } catch (const simdjson::simdjson_error&) {
    return false;
  }
}

std::optional<Outline> outline_leniently(std::string_view text, std::string_view list_key) {
  const Document document(text);
  if (!document.root().is_object()) return std::nullopt;
  Outline result;
  for (const Member member : document.root().members()) {
    result.members.push_back({member.key.string(), member.value.raw()});
  }
  for (const Value item : document[list_key].items()) result.items.push_back(item.raw());
  return result;
}

}  // namespace

std::optional<Outline> outline(const std::string& text, std::string_view list_key) {
  constexpr std::size_t kUsualParts = 16;
  simdjson::padded_string copy;
  simdjson::padded_string_view padded(text.data(), text.size(), text.capacity());
  if (text.capacity() - text.size() < kOutlinePadding) {
    copy = simdjson::padded_string(text);
    padded = copy;
  }
  Outline result;
  result.members.reserve(kUsualParts);
  result.items.reserve(kUsualParts);
  if (outline_quickly(padded, text, list_key, result)) return result;
  return outline_leniently(text, list_key);
}

bool is_portable(std::string_view text) {
  simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
}

}  // namespace tooltrace::json
