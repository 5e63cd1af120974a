#include "kit/responses.hpp"

#include <fmt/core.h>

#include <utility>

#include "json/string.hpp"
#include "json/value.hpp"

namespace tooltrace::kit {
namespace {

std::string request_with_input(std::string_view later_items) {
  return fmt::format(R"({{"model":"m","tools":{},"input":[{}{}]}})", kTools, user(), later_items);
}

}  // namespace

std::string reasoning_item(std::string_view members) {
  return fmt::format(R"({{"type":"reasoning","id":"s1",{}}})", members);
}

std::string summary_of(std::string_view text) {
  return fmt::format(R"("summary":[{{"type":"summary_text","text":{}}}])", json::quote(text));
}

std::string ollama_item(std::string_view text) {
  return reasoning_item(summary_of(text) + R"(,"encrypted_content":)" + json::quote(text));
}

std::string openai_item() {
  return reasoning_item(summary_of("**Looking**") + R"(,"encrypted_content":"gAAAAABo3x==")");
}

std::string function_call(std::string_view id) {
  return fmt::format(R"({{"type":"function_call","call_id":"{}","name":"read","arguments":"{{\"path\":\"a\"}}"}})", id);
}

std::string opening_request() { return request_with_input(""); }

std::string responses_request(std::string_view reasoning, std::string_view call_id, std::string_view result_id) {
  return request_with_input(fmt::format(R"({}{},{},{{"type":"function_call_output","call_id":"{}","output":"alpha"}})",
                                        reasoning.empty() ? "" : ",", reasoning, function_call(call_id),
                                        result_id.empty() ? call_id : result_id));
}

std::string response_of(std::string_view items) {
  return fmt::format(R"({{"object":"response","status":"completed","output":[{}]}})", items);
}

std::string stream_of(std::string_view streamed, std::string_view last) {
  const std::string list = fmt::format("[{}]", streamed);
  const json::Document items(list);
  std::string stream;
  for (const json::Value item : items.root().items())
    stream += fmt::format("data: {{\"type\":\"response.output_item.done\",\"item\":{}}}\n\n", item.raw());
  return stream + fmt::format("data: {{\"type\":\"response.completed\",\"response\":{}}}\n\n", response_of(last));
}

trace::Exchange responses_trip(std::string request, std::string answer) {
  trace::Exchange exchange = round_trip(std::move(request), std::move(answer));
  exchange.url = "/v1/responses";
  return exchange;
}

}  // namespace tooltrace::kit
