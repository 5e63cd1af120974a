#include "experiment/variation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "json/splice.hpp"
#include "protocol/spelling.hpp"
#include "servers/thinking.hpp"

namespace tooltrace::experiment {
namespace {

using json::Object;
using json::Value;

std::string choice_json(Protocol protocol, const std::string& choice) {
  const bool is_name = choice != "auto" && choice != "none" && choice != "required";
  if (protocol == Protocol::messages) {
    return is_name ? protocol::typed("tool").add("name", choice).take()
                   : protocol::typed(choice == "required" ? "any" : choice).take();
  }
  if (!is_name) return json::quote(choice);
  Object named = protocol::typed("function");
  return (protocol == Protocol::chat ? named.add("function", Object().add("name", choice)) : named.add("name", choice))
      .take();
}

void switch_thinking(Value root, const std::vector<servers::Switch>& switches, bool on, json::Splice& splice) {
  for (const servers::Switch& each : switches) {
    const std::string_view value = on ? each.on : each.off;
    if (each.inner.empty()) {
      splice.set(root, each.key, value);
    } else if (root[each.key].is_object()) {
      splice.set(root[each.key], each.inner, value);
    } else {
      splice.set(root, each.key, Object().add(each.inner, json::Raw{value}).text());
    }
  }
  // An effort would contradict the switch.
  const bool sets_effort = std::ranges::count(switches, "reasoning_effort", &servers::Switch::key) > 0;
  if (!sets_effort && root["reasoning_effort"].is("none") == on) splice.remove(root, root["reasoning_effort"]);
}

std::string_view limit_key(Protocol protocol, Value root) {
  if (protocol == Protocol::responses) return "max_output_tokens";
  return root["max_completion_tokens"].exists() ? "max_completion_tokens" : "max_tokens";
}

}  // namespace

std::vector<std::string> Variation::described() const {
  std::vector<std::string> changes;
  if (stream) changes.emplace_back(*stream ? "stream on" : "stream off");
  if (!tool_choice.empty()) changes.push_back("tool_choice " + tool_choice);
  if (thinking) changes.emplace_back(*thinking ? "thinking on" : "thinking off");
  if (!model.empty()) changes.push_back("model " + model);
  if (max_tokens) changes.push_back(fmt::format("a limit of {} tokens", *max_tokens));
  return changes;
}

std::string vary(std::string_view body, Protocol protocol, const Variation& variation, std::string_view server) {
  const json::Document document(body);
  const Value root = document.root();
  if (!root.is_object()) return std::string(body);
  json::Splice splice(body);
  if (variation.stream && *variation.stream != root["stream"].is_true()) {
    splice.set(root, "stream", *variation.stream ? "true" : "false");
    // Servers refuse these options without a stream, and report no usage in one without them.
    if (!*variation.stream) {
      splice.remove(root, root["stream_options"]);
    } else if (protocol == Protocol::chat) {
      splice.set(root, "stream_options", R"({"include_usage":true})");
    }
  }
  if (!variation.tool_choice.empty()) splice.set(root, "tool_choice", choice_json(protocol, variation.tool_choice));
  if (variation.thinking)
    switch_thinking(root, servers::thinking_switches(server, protocol), *variation.thinking, splice);
  if (!variation.model.empty()) splice.set(root, "model", json::quote(variation.model));
  if (variation.max_tokens) splice.set(root, limit_key(protocol, root), std::to_string(*variation.max_tokens));
  if (variation.seed && protocol == Protocol::chat) splice.set(root, "seed", std::to_string(*variation.seed));
  return splice.apply();
}

}  // namespace tooltrace::experiment
