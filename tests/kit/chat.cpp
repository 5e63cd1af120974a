#include "kit/chat.hpp"

#include <fmt/format.h>

#include "diagnosis/diagnoser.hpp"
#include "json/string.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {

using json::quote;

const std::string_view kTools =
    R"([{"type":"function","function":{"name":"read","parameters":{"type":"object","properties":{"path":{"type":"string"},)"
    R"("limit":{"type":"integer"}},"required":["path"]}}},{"type":"function","function":{"name":"write","parameters":)"
    R"({"type":"object","properties":{"path":{"type":"string"},"text":{"type":"string"}},"required":["path"]}}}])";

std::string marked(std::string_view text) {
  std::string markup(text);
  replace_all(markup, "§", "｜DSML｜");
  return markup;
}

std::string invoke(std::string_view path, std::string_view name) {
  return marked(fmt::format(
      "<§invoke name=\"{}\">\n<§parameter name=\"path\" string=\"true\">{}</§parameter>\n</§invoke>", name, path));
}

std::string block(std::string_view invokes) {
  return marked(fmt::format("<§tool_calls>\n{}\n</§tool_calls>", invokes));
}

std::string say(std::string_view role, std::string_view text) {
  return fmt::format(R"({{"role":"{}","content":{}}})", role, quote(text));
}

std::string call(std::string_view id, std::string_view arguments, std::string_view name) {
  return fmt::format(R"({{"id":"{}","type":"function","function":{{"name":"{}","arguments":{}}}}})", id, name,
                     quote(arguments));
}

std::string assistant(const Texts& calls, std::string_view more, std::string_view content) {
  const std::string list = calls.empty() ? "" : fmt::format(R"(,"tool_calls":[{}])", fmt::join(calls, ","));
  return fmt::format(R"({{"role":"assistant","content":{}{}{}}})", quote(content), more, list);
}

std::string result(std::string_view id, std::string_view text) {
  return fmt::format(R"({{"role":"tool","tool_call_id":"{}","content":{}}})", id, quote(text));
}

std::string request(const Texts& messages, std::string_view more) {
  return fmt::format(R"({{"model":"deepseek-v4-pro","messages":[{}],"tools":{}{}}})", fmt::join(messages, ","), kTools,
                     more);
}

std::string answer(std::string_view message, std::string_view finish) {
  if (finish.empty()) finish = contains(message, "\"tool_calls\"") ? "tool_calls" : "stop";
  return fmt::format(R"({{"id":"a1","choices":[{{"index":0,"message":{},"finish_reason":"{}"}}]}})", message, finish);
}

std::string chunk(std::string_view delta, std::string_view finish) {
  return fmt::format("data: {{\"id\":\"a1\",\"choices\":[{{\"index\":0,\"delta\":{},\"finish_reason\":{}}}]}}\n\n",
                     delta, finish.empty() ? "null" : quote(finish));
}

trace::Exchange round_trip(std::string request, std::string answer, int status) {
  const bool streamed = answer.starts_with("data:") || answer.starts_with("event:");
  return {.url = "http://127.0.0.1:8000" + std::string(kChatPath),
          .request = std::move(request),
          .status = status,
          .answer = std::move(answer),
          .streamed = streamed};
}

trace::Exchange refused(std::string request, std::string_view message, int status) {
  return round_trip(std::move(request), fmt::format(R"({{"error":{{"message":{}}}}})", quote(message)), status);
}

trace::Note event(std::string_view kind, std::string_view id, std::string_view more) {
  return {trace::Note::Kind::client_event,
          fmt::format(R"({{"type":"client_event","event":"{}","call_id":"{}"{}}})", kind, id, more)};
}

diagnosis::Verdict diagnose(const std::vector<trace::Line>& lines, bool expect_call) {
  diagnosis::Diagnoser diagnoser({.expect_call = expect_call});
  for (const trace::Line& line : lines) diagnoser.add(line);
  return diagnoser.finish();
}

std::string outcome(const std::vector<trace::Line>& lines, bool expect_call) {
  const diagnosis::Verdict verdict = diagnose(lines, expect_call);
  std::string text =
      verdict.headline() + (verdict.recovered() ? ", recovered" : "") + (verdict.findings.empty() ? "" : ":");
  for (const diagnosis::Finding& finding : verdict.findings)
    text += fmt::format(" {}{}", describe(finding.code).code, finding.is_error ? "" : "?");
  return text;
}

}  // namespace tooltrace::kit
