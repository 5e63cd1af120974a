#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "protocol/request_reader.hpp"
#include "serving/rendering.hpp"

namespace tooltrace::serving {
namespace {

using testing::HasSubstr;

std::string prompt_in(std::string_view dialect, Protocol protocol, const std::string& body) {
  const Rendering rendering = render(protocol::read_request(protocol, body), {&dsml::dialect_named(dialect)});
  return rendering.refusal.value_or(rendering.prompt);
}

TEST(Preparation, ArgumentsThatAreNoObjectAreWrapped) {
  const std::string body = kit::request({kit::user(), kit::assistant({kit::call(kit::kCallId, "[1]")}), kit::result()});
  EXPECT_THAT(prompt_in("v4-0731", Protocol::chat, body), HasSubstr(R"(name="arguments" string="true">[1]<)"));
}

TEST(Preparation, SystemMessagesAreMarkedAsEachDialectCan) {
  const std::string chat = kit::request({kit::say("system", "A"), kit::say("system", "B"), kit::user()});
  EXPECT_THAT(prompt_in("v4-0731", Protocol::chat, chat), HasSubstr("A\n\nB\n\n## Tools"));
  EXPECT_THAT(prompt_in("v4.1", Protocol::chat, chat), HasSubstr("tool calls.\n<｜System｜>B<｜User｜>"));
  const std::string messages =
      fmt::format(R"({{"system":"A","messages":[{},{}]}})", kit::user("Q"), kit::say("system", "B"));
  EXPECT_THAT(prompt_in("v4-0731", Protocol::messages, messages),
              HasSubstr("A<｜User｜>Q\n\n<system-reminder>\nB\n</system-reminder><｜Assistant｜>"));
  EXPECT_THAT(prompt_in("v4.1", Protocol::messages, messages), HasSubstr("A<｜User｜>Q<｜System｜>B<｜Assistant｜>"));
}

TEST(Preparation, ATurnOfResponsesKeepsAllItsReasoningAndItsBlocksApart) {
  const std::string prompt = prompt_in("v4.1", Protocol::responses, R"({
    "tools": [{"type":"namespace","name":"fs","description":"Files.",
               "tools":[{"type":"function","name":"read","description":"Reads."}]}],
    "input": [{"role":"user","content":"Q"},
              {"type":"reasoning","content":[{"type":"reasoning_text","text":"One."}]},
              {"type":"reasoning","content":[{"type":"reasoning_text","text":"Two."}]},
              {"role":"assistant","content":[{"type":"output_text","text":"A"},{"type":"output_text","text":"B"}]},
              {"role":"user","content":"Q"}]})");
  EXPECT_THAT(prompt, HasSubstr("<think>One.\nTwo.</think>A\n\nB<"));
  EXPECT_THAT(prompt, HasSubstr(R"("name": "fs::read", "description": "Files.\nReads.")"));
}

}  // namespace
}  // namespace tooltrace::serving
