#include "simulator/model.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "conversation/schema.hpp"
#include "dsml/encoder.hpp"
#include "json/write.hpp"
#include "support/error.hpp"
#include "support/number.hpp"

namespace tooltrace::simulator {
namespace {

using json::Value;

constexpr std::size_t kCallsMade = 2;

/// A real agent runs what it is given, so only a tool that by its name changes nothing is ever called.
const Tool* harmless_tool(const Toolset& tools) {
  static const std::array<LazyRE2, 2> kNames = {LazyRE2{"(?i)read|view|cat|(read|view|get)_?(text_?)?(file|text)"},
                                                LazyRE2{"(?i)(read|get|list|look_?up|find|search)_\\w+|exec_command"}};
  static const LazyRE2 kChanges = {
      "(?i)_(and|or|then)_|replace|delete|remove|purge|clear|drop|write|edit|patch|update|create|move|kill|send|run|"
      "apply|(^|_)set"};
  for (const LazyRE2& name : kNames) {
    const auto found = std::ranges::find_if(tools.all(), [&](const Tool& tool) {
      return (!tool.may_be_hidden || tool.custom) && RE2::FullMatch(tool.name, *name) &&
             !RE2::PartialMatch(tool.name, *kChanges);
    });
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

/// The first of `candidates` that the schema accepts, or else the first.
std::string first_fitting(Value schema, std::vector<std::string> candidates) {
  for (const Value given : {schema["default"], schema["examples"].at(0), schema["minimum"], schema["maximum"]}) {
    if (given.exists()) candidates.emplace_back(given.raw());
  }
  json::Document document;
  const auto fits = [&](const std::string& text) { return !schema_violation(schema, document.parse(text)); };
  const auto found = std::ranges::find_if(candidates, fits);
  return found == candidates.end() ? candidates[0] : *found;
}

std::string number_for(Value schema) {
  constexpr int kTried = 100;
  const std::int64_t lowest = std::clamp<std::int64_t>(
      schema[schema["minimum"].exists() ? "minimum" : "exclusiveMinimum"].integer().value_or(1), 1, 1'000'000'000);
  std::vector<std::string> candidates;
  candidates.reserve(kTried);
  const std::int64_t unit = std::clamp<std::int64_t>(schema["multipleOf"].integer().value_or(1), 1, 1'000'000);
  for (int step = 0; step < kTried; ++step)
    candidates.push_back(std::to_string((((lowest - 1) / unit) + 1 + step) * unit));
  return first_fitting(schema, std::move(candidates));
}

std::string value_for(Value schema, std::string_view key, const std::string& file, int depth = 0) {
  constexpr int kDeepest = 8;
  const Value type = schema["type"].is_array() ? schema["type"].at(0) : schema["type"];
  if (schema["const"].exists()) return std::string(schema["const"].raw());
  if (schema["enum"].is_filled()) return std::string(schema["enum"].at(0).raw());
  if (depth > kDeepest) return "null";
  for (const Value choices : {schema["anyOf"], schema["oneOf"]}) {
    if (choices.is_filled() && depth > 0)
      return first_fitting(schema, {"null", value_for(choices.at(0), key, file, depth + 1)});
  }
  if (type.is("integer") || type.is("number")) return number_for(schema);
  if (type.is("boolean")) return "false";
  if (type.is("array")) return "[" + value_for(schema["items"], key, file, depth + 1) + "]";
  if (!type.is("object") && depth > 0) {
    if (key == "cmd") return json::quote("cat " + file);
    return first_fitting(
        schema, {json::quote(contains(lower(key), "file") ? std::filesystem::absolute(file).string() : file), R"("a")",
                 R"("1")", R"("A")"});
  }
  json::Object object;
  for (const Value name : schema["required"].items()) {
    object.add(name.string(),
               json::Raw{value_for(schema["properties"][name.string()], name.string(), file, depth + 1)});
  }
  return object.take();
}

const Message* last_said(const Request& request) {
  for (std::size_t index = request.history.size(); index-- > 0;) {
    const Message& message = *request.history[index];
    if (message.role == Role::user && message.results.empty()) return &message;
  }
  return nullptr;
}

std::vector<Call> dictated_calls(const Request& request, const Tool& tool) {
  std::vector<Call> calls;
  const Message* const said = last_said(request);
  if (said == nullptr || tool.name == "exec_command" || !tool.schema["required"].is_filled()) return calls;
  json::Document document;
  for (const std::string_view line : split(said->text, '\n')) {
    const Value arguments = document.parse(line);
    if (arguments.is_object() && !schema_violation(tool.schema, arguments))
      calls.push_back({.name = tool.name, .arguments = std::string(line)});
  }
  return calls;
}

std::string improvise(const Request& request, const dsml::Dialect& dialect) {
  const Tool* tool = request.tool_choice == ToolChoice::named ? request.tools->find(request.chosen_tool)
                                                              : harmless_tool(*request.tools);
  std::size_t results = 0;
  const Message* const said = last_said(request);
  for (const HistoryEntry& entry : request.history)
    results = entry.message.get() == said ? 0 : results + entry->results.size();
  std::vector<Call> calls = tool == nullptr ? std::vector<Call>() : dictated_calls(request, *tool);
  if (tool == nullptr && request.may_call())
    return "No tool is safe to call.</think>This is a simulation, which calls only a tool that by its name just reads.";
  if (tool == nullptr || !request.may_call() ||
      (results >= (calls.empty() ? kCallsMade : 1) && !request.forces_call())) {
    return fmt::format("I have {} and can answer.</think>This is a simulated answer.", counted(results, "result"));
  }
  if (!calls.empty()) return "The user has given the arguments.</think>" + write_calls(calls, dialect);
  const std::string file = file_to_read(request, results);
  calls.push_back({.name = tool->name,
                   .arguments = tool->custom ? file : value_for(tool->schema, "", file),
                   .custom = tool->custom});
  return fmt::format("Step {}: I will read {}.</think>{}", results + 1, file, write_calls(calls, dialect));
}

}  // namespace

std::string write_calls(const std::vector<Call>& calls, const dsml::Dialect& dialect) {
  json::Array list;
  for (const Call& call : calls) {
    const std::string arguments =
        call.custom ? json::Object().add("input", call.arguments).take() : std::string(call.json());
    const std::string name = qualified_name(call.name_space, call.name);
    list.add(json::Object().add("function", json::Object().add("name", name).add("arguments", arguments)));
  }
  const json::Document document(list.text());
  return dsml::encode_calls(document.root(), dialect);
}

std::size_t start_of_markup(const dsml::Written& written, std::string_view completion) {
  const std::size_t begin = span_of(written.blocks.front().span.in(written.text), completion).begin;
  return completion.substr(0, begin).ends_with("\n\n") ? begin - 2 : begin;
}

Model::Model(std::string_view script) {
  constexpr std::string_view kShape = R"(a script is JSON such as {"cue": {"0": "reasoning</think>answer"}})";
  const json::Document document(script);
  if (!document.root().is_object() || !document.root().is_filled()) throw Error(std::string(kShape));
  for (const json::Member cue : document.root().members()) {
    Scene& scene = scenes_.emplace_back(Scene{cue.key.string()});
    for (const json::Member turn : cue.value.members()) {
      const std::optional<std::size_t> results = parse_number<std::size_t>(turn.key.string());
      if (!results || !turn.value.is_string()) throw Error(std::string(kShape));
      scene.completions[*results] = turn.value.string();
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
  if (scene == scenes_.end() || request.tools->empty()) return improvise(request, dialect);
  return std::prev(scene->completions.upper_bound(results))->second;
}

}  // namespace tooltrace::simulator
