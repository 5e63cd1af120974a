#include "conversation/call_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "conversation/schema.hpp"
#include "support/text.hpp"

namespace tooltrace {
namespace {

/// The name of a lone member that holds all the real arguments.
std::optional<std::string_view> wrapper_key(json::Value schema, json::Value arguments) {
  if (arguments.size() != 1 || !schema["properties"].is_filled()) return std::nullopt;
  for (const std::string_view key : {"arguments", "input"}) {
    if (arguments[key].exists() && !schema["properties"][key].exists()) return key;
  }
  return std::nullopt;
}

bool same_but_for_line_ends(json::Value a, json::Value b) {
  if (!a.is_string() || !b.is_string()) return false;
  const std::string first = a.string();
  const std::string second = b.string();
  const auto without_end = [](std::string_view line) { return line.substr(0, line.find_last_not_of(" \t\r\n") + 1); };
  return std::ranges::equal(split(without_end(first), '\n'), split(without_end(second), '\n'), {}, without_end,
                            without_end);
}

std::string shown(json::Value value) { return value.exists() ? std::string(value.raw()) : "(absent)"; }

}  // namespace

std::optional<CallFlaw> check_call(const Call& call, const Toolset& tools) {
  using Kind = CallFlaw::Kind;
  const Tool* tool = tools.find(call.name, call.name_space);
  if (tool == nullptr) return CallFlaw{Kind::undeclared, "the request declares no such tool"};
  if (tool->custom) return std::nullopt;
  const json::Document document(call.json());
  if (const auto& error = document.error()) {
    return CallFlaw{Kind::not_json, fmt::format("at byte {}, {}", error->offset, error->cause)};
  }
  if (document.has_python_numbers()) return CallFlaw{Kind::not_json, "NaN and Infinity are not JSON"};
  if (!document.root().is_object()) return CallFlaw{Kind::breaks_schema, "the arguments are not an object"};
  if (const auto key = wrapper_key(tool->schema, document.root())) {
    return CallFlaw{Kind::wrapped, fmt::format("they are wrapped in \"{}\", which the schema does not have", *key)};
  }
  std::optional<std::string> violation = schema_violation(tool->schema, document.root());
  if (violation) return CallFlaw{Kind::breaks_schema, std::move(*violation)};
  return std::nullopt;
}

bool is_fully_checked(const Call& call, const Toolset& tools) {
  const Tool* const tool = tools.find(call.name, call.name_space);
  const json::Document arguments(call.json());
  if (tool == nullptr || tool->custom || !arguments.root().is_object()) return false;
  // A function without a schema takes no arguments. A vendor's own tool has a schema that the request does not show.
  if (!tool->schema.is_set()) return !tool->is_built_in && !arguments.root().is_filled();
  return surely_fits(tool->schema, arguments.root());
}

bool is_wrapped_twice(const Call& call, const Toolset& tools) {
  const json::Document arguments(call.json());
  const Tool* const tool = tools.find(call.name, call.name_space);
  return arguments.root().is_string() ? arguments.root().string().starts_with('{')
                                      : tool != nullptr && wrapper_key(tool->schema, arguments.root());
}

std::optional<ArgumentChange> compare_arguments(std::string_view before, std::string_view after) {
  if (before == after) return std::nullopt;
  const json::Document old_document(before);
  const json::Document new_document(after);
  if (!old_document.root().is_object() || !new_document.root().is_object()) {
    return ArgumentChange{.before = std::string(before), .after = std::string(after)};
  }
  if (json::same(old_document.root(), new_document.root())) return std::nullopt;
  std::unordered_map<std::string, std::array<json::Value, 2>> by_key;
  for (const json::Member member : old_document.root().members()) by_key[member.key.string()][0] = member.value;
  for (const json::Member member : new_document.root().members()) by_key[member.key.string()][1] = member.value;
  std::optional<ArgumentChange> cosmetic;
  for (const json::Value side : {old_document.root(), new_document.root()}) {
    for (const json::Member member : side.members()) {
      std::string key = member.key.string();
      const auto [was, is] = by_key.at(key);
      if (json::same(was, is)) continue;
      ArgumentChange change{!was.is_set() || same_but_for_line_ends(was, is), std::move(key), shown(was), shown(is)};
      if (!change.cosmetic) return change;
      if (!cosmetic) cosmetic = std::move(change);
    }
  }
  return cosmetic;
}

std::vector<std::optional<std::size_t>> pair_calls(const std::vector<Call>& originals,
                                                   const std::vector<Call>& copies) {
  using Key = std::optional<Hash> (*)(const Call&);
  const Key by_id = [](const Call& call) { return call.id.empty() ? std::nullopt : std::optional(hash(call.id)); };
  const Key by_streamed_id = [](const Call& call) {
    const std::string& id = call.streamed_id.empty() ? call.id : call.streamed_id;
    return id.empty() ? std::nullopt : std::optional(hash(id));
  };
  const Key by_meaning = [](const Call& call) { return std::optional(meaning_of(call)); };
  const Key by_name = [](const Call& call) { return std::optional(hash(call.name)); };
  const Key by_place = [](const Call&) { return std::optional<Hash>(0); };
  std::vector<std::optional<std::size_t>> partners(originals.size());
  std::vector<bool> taken(copies.size());
  for (const Key key : {by_id, by_streamed_id, by_meaning, by_name, by_place}) {
    std::multimap<std::optional<Hash>, std::size_t> free;
    for (std::size_t index = 0; index < copies.size(); ++index) {
      if (!taken[index]) free.emplace(key(copies[index]), index);
    }
    for (std::size_t index = 0; index < originals.size() && !free.empty(); ++index) {
      const std::optional<Hash> wanted = partners[index] ? std::nullopt : key(originals[index]);
      const auto found = free.lower_bound(wanted);
      if (!wanted || found == free.end() || found->first != wanted) continue;
      partners[index] = found->second;
      taken[found->second] = true;
      free.erase(found);
    }
  }
  return partners;
}

}  // namespace tooltrace
