#include "simulator/model.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "dsml/encoder.hpp"
#include "json/write.hpp"
#include "support/error.hpp"

namespace tooltrace::simulator {
namespace {

using json::Value;

constexpr std::size_t kCallsMade = 2;

/// A real agent runs what it is given, so only a tool that by its name changes nothing is ever called.
const Tool* harmless_tool(const Toolset& tools) {
  static const std::array<LazyRE2, 2> kNames = {LazyRE2{"(?i)read|view|cat|(read|view|get)_?(text_?)?(file|text)"},
                                                LazyRE2{"(?i)(read|get|list|look_?up|find|search)_\\w+|exec_command"}};
  for (const LazyRE2& name : kNames) {
    const auto found = std::ranges::find_if(
        tools.all(), [&](const Tool& tool) { return !tool.may_be_hidden && RE2::FullMatch(tool.name, *name); });
    if (found != tools.all().end()) return &*found;
  }
  return nullptr;
}

/// The files in the working folder that the user last named, or else its README.
std::string file_to_read(const Request& request, std::size_t turn) {
  static const LazyRE2 kName = {R"((?:^|[\s"'`])([\pL\pN_][\pL\pN_-]*\.[a-z]{1,5})\b)"};
  std::vector<std::string> names;
  for (auto entry = request.history.rbegin(); entry != request.history.rend() && names.empty(); ++entry) {
    const Message& message = **entry;
    if (message.role != Role::user) continue;
    re2::StringPiece rest(message.text);
    rest.remove_prefix(message.block_ends.empty() ? 0 : message.block_ends.back());
    for (std::string name; RE2::FindAndConsume(&rest, *kName, &name);) names.push_back(name);
  }
  return names.empty() ? "README.md" : names[turn % names.size()];
}

std::string value_for(Value schema, std::string_view key, const std::string& file, int depth = 0) {
  constexpr int kDeepest = 8;
  const Value type = schema["type"].is_array() ? schema["type"].at(0) : schema["type"];
  if (schema["const"].exists()) return std::string(schema["const"].raw());
  if (schema["enum"].is_filled()) return std::string(schema["enum"].at(0).raw());
  if (schema["anyOf"].is_filled() || depth > kDeepest) return "null";
  if (type.is("integer") || type.is("number"))
    return std::string(schema["minimum"].exists() ? schema["minimum"].raw() : "1");
  if (type.is("boolean")) return "false";
  if (type.is("array")) return "[" + value_for(schema["items"], key, file, depth + 1) + "]";
  if (!type.is("object") && depth > 0) {
    if (key == "cmd") return json::quote("cat " + file);
    return json::quote(contains(lower(key), "file") ? std::filesystem::absolute(file).string() : file);
  }
  json::Object object;
  for (const Value name : schema["required"].items()) {
    object.add(name.string(),
               json::Raw{value_for(schema["properties"][name.string()], name.string(), file, depth + 1)});
  }
  return object.take();
}

std::string improvise(const Request& request, std::size_t results, const dsml::Dialect& dialect) {
  const Tool* tool = request.tool_choice == ToolChoice::named ? request.tools->find(request.chosen_tool)
                                                              : harmless_tool(*request.tools);
  if (tool == nullptr || !request.may_call() || (results >= kCallsMade && !request.forces_call())) {
    return fmt::format("I have {} and can answer.</think>This is a simulated answer.", counted(results, "result"));
  }
  const std::string file = file_to_read(request, results);
  const json::Object function =
      json::Object().add("name", tool->name).add("arguments", value_for(tool->schema, "", file));
  const json::Array calls = json::Array().add(json::Object().add("function", function));
  const json::Document document(calls.text());
  return fmt::format("Step {}: I will read {}.</think>{}", results + 1, file,
                     dsml::encode_calls(document.root(), dialect));
}

}  // namespace

Model::Model(std::string_view script) {
  constexpr std::string_view kShape = R"(a script is JSON such as {"cue": {"0": "reasoning</think>answer"}})";
  const json::Document document(script);
  if (!document.root().is_object() || !document.root().is_filled()) throw Error(std::string(kShape));
  for (const json::Member cue : document.root().members()) {
    Scene& scene = scenes_.emplace_back(Scene{cue.key.string()});
    for (const json::Member turn : cue.value.members()) {
      const std::string key = turn.key.string();
      std::size_t results = 0;
      const bool is_count = std::from_chars(key.data(), key.data() + key.size(), results).ec == std::errc();
      if (!is_count || !turn.value.is_string()) throw Error(std::string(kShape));
      scene.completions[results] = turn.value.string();
    }
    if (!scene.completions.contains(0))
      throw Error(fmt::format(R"(the cue "{}" needs a completion for "0")", scene.cue));
  }
  std::ranges::stable_partition(scenes_, [](const Scene& scene) { return !scene.cue.empty(); });
}

std::string Model::complete(const Request& request, std::string_view prompt, const dsml::Dialect& dialect) const {
  std::size_t results = 0;
  for (const HistoryEntry& entry : request.history) results += entry->results.size();
  const auto scene = std::ranges::find_if(scenes_, [&](const Scene& each) { return contains(prompt, each.cue); });
  // An agent's request for a title has the user's words, but no tools.
  if (scene == scenes_.end() || request.tools->empty()) return improvise(request, results, dialect);
  return std::prev(scene->completions.upper_bound(results))->second;
}

}  // namespace tooltrace::simulator
