#include "kit/history.hpp"

#include <fmt/format.h>

#include "kit/chat.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::kit {
namespace {

std::string member_if_set(std::string_view key, const std::optional<std::string>& text) {
  return text ? fmt::format(R"(,"{}":"{}")", key, *text) : "";
}

std::string chat_step(const Step& step) {
  const std::string content = member_if_set("content", step.text);
  if (step.kind == Step::Kind::user) return fmt::format(R"({{"role":"user"{}}})", content);
  if (step.kind == Step::Kind::result)
    return fmt::format(R"({{"role":"tool","tool_call_id":"{}"{}}})", step.id, content);
  return fmt::format(R"({{"role":"assistant"{}{}{}}})", content, member_if_set("reasoning_content", step.reasoning),
                     step.kind == Step::Kind::call ? R"(,"tool_calls":[)" + call(step.id) + "]" : "");
}

std::string messages_step(const Step& step) {
  const std::string content = member_if_set("content", step.text);
  if (step.kind == Step::Kind::result)
    return fmt::format(R"({{"role":"user","content":[{{"type":"tool_result","tool_use_id":"{}"{}}}]}})", step.id,
                       content);
  if (step.kind != Step::Kind::call)
    return fmt::format(R"({{"role":"{}"{}}})", step.kind == Step::Kind::user ? "user" : "assistant", content);
  return fmt::format(
      R"({{"role":"assistant","content":[{}{{"type":"tool_use","id":"{}","name":"read","input":{{"path":"a.txt"}}}}]}})",
      step.reasoning ? fmt::format(R"({{"type":"thinking","thinking":"{}","signature":"s"}},)", *step.reasoning) : "",
      step.id);
}

std::string responses_step(const Step& step) {
  if (step.kind == Step::Kind::result)
    return fmt::format(R"({{"type":"function_call_output","call_id":"{}"{}}})", step.id,
                       member_if_set("output", step.text));
  if (step.kind != Step::Kind::call) return messages_step(step);
  std::string made = fmt::format(
      R"({{"type":"function_call","call_id":"{}","name":"read","arguments":"{{\"path\": \"a.txt\"}}"}})", step.id);
  if (!step.reasoning) return made;
  return fmt::format(R"({{"type":"reasoning","summary":[],"content":[{{"type":"reasoning_text","text":"{}"}}]}},{})",
                     *step.reasoning, made);
}

}  // namespace

std::string write_history(Protocol protocol, const std::vector<Step>& steps, const std::string& model,
                          const std::string& more) {
  auto* write = &chat_step;
  std::string_view tools = kTools;
  if (protocol == Protocol::messages) {
    write = &messages_step;
    tools = R"([{"name":"read","input_schema":{"type":"object"}}])";
  } else if (protocol == Protocol::responses) {
    write = &responses_step;
    tools = R"([{"type":"function","name":"read","parameters":{"type":"object"}}])";
  }
  Texts items;
  for (const Step& step : steps) items.push_back(write(step));
  return fmt::format(R"({{"{}":[{}],"model":"{}","tools":{}{}}})", protocol::wire_of(protocol).history_key,
                     fmt::join(items, ","), model, tools, more);
}

std::string path_of(Protocol protocol) { return "/v1" + std::string(protocol::wire_of(protocol).route); }

}  // namespace tooltrace::kit
