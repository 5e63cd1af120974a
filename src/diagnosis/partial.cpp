#include "diagnosis/partial.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "diagnosis/refusal.hpp"
#include "json/splice.hpp"
#include "json/write.hpp"
#include "servers/contract.hpp"
#include "servers/profile.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

/// People paste a list of messages, or part of a body. That it names no model is no fault of the request that was sent.
std::string with_model(std::string_view request) {
  const json::Document body(request);
  json::Splice splice(request);
  if (body.root().is_object() && !body["model"].exists()) splice.set(body.root(), "model", R"("")");
  return splice.apply();
}

std::optional<Finding> check_contract(const Scene& scene, const Past& past) {
  const std::string text = with_model(scene.exchange.request);
  const json::Document body(text);
  const std::optional<servers::Objection> objection =
      servers::objection_of({scene.environment.server, scene.environment.server_version}, scene.request, body.root(),
                            contains(scene.exchange.url, "/beta/"));
  if (!objection) return std::nullopt;
  const trace::Exchange refused{.status = objection->status};
  const Answer answer{.error = objection->message};
  std::optional<Finding> finding = explain_refusal({refused, scene.request, answer, scene.environment}, past);
  if (!finding) return std::nullopt;
  replace_all(finding->summary, "The server refused", "The server would refuse");
  finding->summary += fmt::format(" That is by the contract of {}: the file has no answer.", scene.environment.server);
  finding->evidence.back().label = "contract";
  return finding;
}

std::optional<Finding> check_reasoning_presence(const Request& request) {
  const auto lacks = [](const HistoryEntry& entry) { return !entry->calls.empty() && !entry->reasoning.is_present(); };
  const auto first = std::ranges::find_if(request.history, lacks);
  const bool thinks = request.thinking.value_or(servers::hosted_thinks_by_default(request.model));
  if (first == request.history.end() || !thinks) return std::nullopt;
  return warning(Code::reasoning_dropped, Boundary::history,
                 fmt::format("{} with calls came without reasoning. In thinking mode, hosted DeepSeek refuses that "
                             "after the last user message, and "
                             "other servers render it as empty.",
                             counted(static_cast<std::size_t>(std::ranges::count_if(request.history, lacks)), "turn")))
      .show("first at index", std::to_string(first->first_item))
      .mendable_with(kFix);
}

}  // namespace

std::shared_ptr<const Toolset> assumed_tools(const trace::Exchange& exchange, const Request& request,
                                             const Answer& answer) {
  static const LazyRE2 kInvoked = {R"re(invoke\s+name\s*=\s*["'“”]([\w.:-]+))re"};
  std::set<std::string> names = {"unknown"};
  for (const std::string& text : {answer.message.text, answer.message.reasoning.text, exchange.raw.value_or("")}) {
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, *kInvoked, &name);) names.insert(name);
  }
  json::Array tools;
  const auto declare = [&tools](const std::string& name, bool is_custom) {
    tools.add(
        json::Object().add("type", is_custom ? "custom" : "function").add("name", name).add("defer_loading", true));
  };
  for (const Call& call : answer.message.calls) {
    if (!call.name_space.empty()) {
      tools.add(json::Object()
                    .add("type", "namespace")
                    .add("name", call.name_space)
                    .add("tools", json::Array().add(json::Object().add("name", call.name))));
    } else if (call.custom) {
      declare(call.name, true);
    } else if (!call.name.empty()) {
      names.insert(call.name);
    }
  }
  for (const HistoryEntry& entry : request.history) {
    for (const Call& call : entry->calls) names.insert(call.name);
  }
  for (const std::string& name : names) declare(name, false);
  return std::make_shared<const Toolset>(tools.take());
}

Findings check_unanswered(const Scene& scene, const Past& past) {
  if (scene.exchange.lacks.request) return {};
  if (std::optional<Finding> refusal = check_contract(scene, past)) return {std::move(*refusal)};
  if (scene.request.continues_on_server) return {};
  Findings findings = check_history(scene, past);
  if (past.parent == nullptr) {
    if (std::optional<Finding> dropped = check_reasoning_presence(scene.request))
      findings.push_back(std::move(*dropped));
  }
  return findings;
}

std::string_view caveat_for(const trace::Exchange& exchange) {
  const trace::Lacks& lacks = exchange.lacks;
  if (lacks.answer && exchange.raw)
    return "The server's answer is not in the file, so only the model's text is judged. If an agent showed this markup "
           "as its answer, the parser did not make a call of it.";
  if (lacks.answer && lacks.request) return "The file has neither a request nor an answer.";
  if (lacks.answer)
    return "A request has no answer in the file, so it is checked by itself, and against the contract of --server.";
  if (lacks.request)
    return "An answer has no request in the file, so whatever it calls is taken to be declared, with any schema.";
  return lacks.tools ? "The tools are not in the file, so whatever is called is taken to be declared, with any schema."
                     : "";
}

}  // namespace tooltrace::diagnosis
