#include "repair/stuck_history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "json/splice.hpp"
#include "json/string.hpp"
#include "protocol/wire.hpp"
#include "repair/result_pairing.hpp"

namespace tooltrace::repair {
namespace {

using Kind = trace::Repair::Kind;

/// Messages refuses an empty text too.
constexpr std::string_view kNoContent = "[tooltrace: this message has no content.]";
constexpr std::size_t kEscapeSize = 6;

enum class Half : std::uint8_t { none, high, low };

Half surrogate_at(std::string_view text) {
  if (text.size() < kEscapeSize || !text.starts_with("\\u")) return Half::none;
  unsigned unit = 0;
  std::from_chars(text.data() + 2, text.data() + kEscapeSize, unit, 16);
  if (unit < 0xD800 || unit > 0xDFFF) return Half::none;
  return unit < 0xDC00 ? Half::high : Half::low;
}

struct Character {
  std::size_t size;
  bool is_whole;
};

/// `json` starts with an escape or with a byte that is not ASCII.
Character first_character(std::string_view json) {
  if (json[0] != '\\') {
    if (const std::size_t size = character_size(json); size > 0) return {size, true};
    std::size_t size = 1;
    while (size < json.size() && (static_cast<unsigned char>(json[size]) & 0xC0U) == 0x80U) ++size;
    return {size, false};
  }
  const Half half = surrogate_at(json);
  if (half == Half::none) return {2, true};
  const bool is_pair = half == Half::high && surrogate_at(json.substr(kEscapeSize)) == Half::low;
  return {is_pair ? 2 * kEscapeSize : kEscapeSize, is_pair};
}

std::optional<std::string> with_whole_characters(std::string_view body, std::vector<trace::Repair>& repairs) {
  std::string mended;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < body.size();) {
    if (body[at] != '\\' && static_cast<unsigned char>(body[at]) < 0x80U) {
      ++at;
      continue;
    }
    const Character character = first_character(body.substr(at));
    if (!character.is_whole) {
      mended.append(Span{copied, at}.in(body)).append("\\ufffd");
      copied = at + character.size;
      trace::count_repair(repairs, Kind::characters_replaced);
    }
    at += character.size;
  }
  if (copied == 0) return std::nullopt;
  return mended.append(body.substr(copied));
}

struct Filling {
  std::string_view key;
  std::string_view text;
};

std::optional<Filling> missing_content(Protocol protocol, json::Value item, const Mends& mends) {
  const json::Value content = item["content"];
  if (protocol == Protocol::messages)
    return content.is_filled() ? std::nullopt : std::optional(Filling{"content", kNoContent});
  if (item["type"].is("function_call_output") || item["type"].is("custom_tool_call_output"))
    return item["output"].is_set() ? std::nullopt : std::optional(Filling{"output", kMissingResult});
  if (content.is_set() || !item["role"].is_string()) return std::nullopt;
  if (protocol == Protocol::responses && item["type"].is_set() && !item["type"].is("message")) return std::nullopt;
  if (item["tool_calls"].is_filled() && !mends.content_beside_calls) return std::nullopt;
  // An empty text would say that the tool gave nothing.
  return Filling{"content", protocol::role_from(item["role"]) == Role::tool ? kMissingResult : ""};
}

std::vector<std::string> with_sound_forms(Protocol protocol, json::Value list, const Mends& mends,
                                          std::vector<trace::Repair>& repairs) {
  std::vector<std::string> items;
  for (const json::Value item : list.items()) {
    json::Splice splice(item.raw());
    if (const json::Value calls = item["tool_calls"]; calls.is_array() && !calls.is_filled()) {
      splice.remove(item, calls);
      trace::count_repair(repairs, Kind::empty_calls_removed);
    }
    if (const std::optional<Filling> filling = missing_content(protocol, item, mends); filling && item.is_object()) {
      splice.set(item, filling->key, json::quote(filling->text));
      trace::count_repair(repairs, Kind::content_added);
    }
    items.push_back(splice.apply());
  }
  return items;
}

/// `rewrite` gives the new elements of the history.
template <typename Rewrite>
void rewrite_history(Protocol protocol, std::string_view original, std::optional<std::string>& mended,
                     const Rewrite& rewrite) {
  const std::string_view body = mended ? *mended : original;
  const json::Document document(body);
  const json::Value list = document[protocol::wire_of(protocol).history_key];
  const std::vector<std::string> items = rewrite(list);
  if (std::ranges::equal(items, list.items(), {}, {}, &json::Value::raw)) return;
  json::Splice splice(body);
  splice.replace(list, fmt::format("[{}]", fmt::join(items, ",")));
  mended = splice.apply();
}

}  // namespace

std::optional<std::string> mend_stuck_history(std::string_view body, const Request& request, const Mends& mends,
                                              std::vector<trace::Repair>& repairs) {
  std::optional<std::string> mended;
  if (!request.readable) return mended;
  const Protocol protocol = request.protocol;
  if (mends.forms) {
    mended = with_whole_characters(body, repairs);
    rewrite_history(protocol, body, mended,
                    [&](json::Value list) { return with_sound_forms(protocol, list, mends, repairs); });
  }
  // The calls of a stored answer are on the server, where they cannot be seen.
  if (mends.pairing && !request.continues_on_server)
    rewrite_history(protocol, body, mended, [&](json::Value list) { return pair_results(protocol, list, repairs); });
  return mended;
}

}  // namespace tooltrace::repair
