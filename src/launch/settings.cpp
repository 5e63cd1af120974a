#include "launch/settings.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "json/write.hpp"
#include "support/text.hpp"

namespace tooltrace::launch {
namespace {

using json::Raw;
using json::Value;

Value item_like(Value array, Value item) {
  if (!item["id"].is_set()) return {};
  const auto items = array.items();
  const auto found = std::ranges::find_if(items, [item](Value each) { return json::same(each["id"], item["id"]); });
  return found == items.end() ? Value() : *found;
}

}  // namespace

std::string read_if_present(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::string(without_byte_order_mark(text.view()));
}

std::string plain_json(std::string_view text) {
  static const RE2 kComment(R"re(("(?:[^"\\]|\\.)*")|//[^\n]*|/\*(?s:.*?)\*/)re", RE2::Latin1);
  static const RE2 kTrailingComma(R"re(("(?:[^"\\]|\\.)*")|,(\s*[\]}]))re", RE2::Latin1);
  std::string plain(text);
  RE2::GlobalReplace(&plain, kComment, R"(\1)");
  RE2::GlobalReplace(&plain, kTrailingComma, R"(\1\2)");
  return plain;
}

std::string read_setting(const std::filesystem::path& file, std::string_view key) {
  std::string text = read_if_present(file);
  if (file.extension() == ".toml") {
    // Only what stands before the first table is at the top.
    std::string value;
    text.resize(std::min(text.size(), ("\n" + text).find("\n[")));
    RE2::PartialMatch(text, fmt::format(R"re((?m)^\s*{}\s*=\s*["']([^"']+))re", key), &value);
    return value;
  }
  text = plain_json(text);
  const json::Document document(text);
  Value value = document.root();
  for (const std::string_view step : split(key, '.')) value = value[step];
  return value.string_or_raw();
}

std::string merged(Value under, Value over) {
  if (under.is_object() && over.is_object()) {
    json::Object both;
    for (const auto [key, value] : under.members()) both.add(key.string(), Raw{merged(value, over[key.string()])});
    for (const auto [key, value] : over.members()) {
      if (!under[key.string()].exists()) both.add(key.string(), Raw{value.raw()});
    }
    return both.take();
  }
  if (under.is_array() && over.is_array()) {
    json::Array both;
    for (const Value item : under.items()) both.add(Raw{merged(item, item_like(over, item))});
    for (const Value item : over.items()) {
      if (!item_like(under, item).exists()) both.add(Raw{item.raw()});
    }
    return both.take();
  }
  return std::string(over.exists() ? over.raw() : under.raw());
}

std::string with_yaml_values(std::string yaml, std::string_view key, std::string_view value) {
  const RE2 pattern(fmt::format(R"re((\b{}["']?[ \t]*:[ \t]*)[^\s,}}]+)re", key), RE2::Latin1);
  RE2::GlobalReplace(&yaml, pattern, fmt::format(R"(\1"{}")", value));
  return yaml;
}

}  // namespace tooltrace::launch
