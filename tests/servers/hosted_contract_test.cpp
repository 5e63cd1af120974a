// The right answers for the hosted contract's main rules. test_recipe.py compares all of it with DeepSeek's validator.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "protocol/request_reader.hpp"
#include "servers/contract.hpp"
#include "servers/refusal.hpp"
#include "servers/schema_fault.hpp"

namespace tooltrace::servers {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kAccepted = "accepted";
constexpr std::string_view kQuestion = R"({"role":"user","content":"Q"})";

std::string hosted_answer(Protocol protocol, std::string_view history, std::string_view more = "",
                          std::string_view model = "deepseek-flash") {
  const std::string text = fmt::format(R"({{"model":"{}","{}":[{}]{}}})", model,
                                       protocol == Protocol::responses ? "input" : "messages", history, more);
  const json::Document body(text);
  return hosted_objection(protocol::read_request(protocol, text), body.root(), false).value_or(std::string(kAccepted));
}

std::string messages_loop(std::string_view after_use, std::string_view after_result) {
  return hosted_answer(
      Protocol::messages,
      fmt::format(R"({},{{"role":"assistant","content":[{{"type":"tool_use","id":"a","name":"f","input":{{}}}}{}]}},)"
                  R"({{"role":"user","content":[{{"type":"tool_result","tool_use_id":"a"}}{}]}})",
                  kQuestion, after_use, after_result));
}

TEST(HostedMessages, TextMayNotFollowACallAndTextAfterAResultEndsTheTurn) {
  constexpr std::string_view kText = R"(,{"type":"text","text":"T"})";
  EXPECT_THAT(messages_loop(kText, kText), StartsWith("messages.1.1: `tool_use` ids were found without"));
  EXPECT_THAT(messages_loop("", ""), HasSubstr("`content[].thinking` in the thinking mode"));
  EXPECT_EQ(messages_loop("", kText), kAccepted);
  EXPECT_EQ(classify_refusal(400, messages_loop("", R"(,{"type":"tool_result","tool_use_id":"a"})")),
            Refusal::id_repeated);
}

TEST(HostedMessages, AnEmptyListIsRefusedAndAnEmptyStringIsNot) {
  EXPECT_EQ(hosted_answer(Protocol::messages, R"({"role":"user","content":[]})"),
            "messages.0: all messages must have non-empty content");
  EXPECT_EQ(hosted_answer(Protocol::messages, R"({"role":"user","content":""})"), kAccepted);
}

TEST(HostedContract, OnlyMessagesLowersAnOversizedTokenLimit) {
  EXPECT_EQ(hosted_answer(Protocol::messages, kQuestion, R"(,"max_tokens":400000)"), kAccepted);
  EXPECT_THAT(hosted_answer(Protocol::chat, kQuestion, R"(,"max_tokens":400000)"), HasSubstr("[1, 393216]"));
  EXPECT_THAT(hosted_answer(Protocol::responses, kQuestion, R"(,"max_output_tokens":400000)"),
              HasSubstr("[1, 393216]"));
}

TEST(HostedContract, SchemasAreNotCheckedUnderToolChoiceNone) {
  const std::string tools = R"(,"tools":[{"name":"f","input_schema":{}}])";
  EXPECT_THAT(hosted_answer(Protocol::messages, kQuestion, tools), HasSubstr("got 'type: null'"));
  EXPECT_EQ(hosted_answer(Protocol::messages, kQuestion, tools + R"(,"tool_choice":{"type":"none"})"), kAccepted);
}

TEST(HostedContract, TheOldChatAliasThinksOnlyIfAsked) {
  const std::string loop = fmt::format("{},{},{}", kQuestion, kit::assistant({kit::call()}, ""), kit::result());
  EXPECT_EQ(hosted_answer(Protocol::chat, loop, "", "deepseek-chat"), kAccepted);
  EXPECT_THAT(hosted_answer(Protocol::chat, loop, R"(,"thinking":{"type":"enabled"})", "deepseek-chat"),
              HasSubstr("must be passed back"));
  EXPECT_THAT(hosted_answer(Protocol::chat, loop), HasSubstr("must be passed back"));
}

TEST(HostedContract, AnImagesSourceIsCheckedOnlyForTheModelThatSeesIt) {
  constexpr std::string_view kImage = R"({"role":"user","content":[{"type":"image_url","image_url":{"url":"a.png"}}]})";
  EXPECT_EQ(hosted_answer(Protocol::chat, kImage), ".messages[0]: Unsupported image_url format");
  EXPECT_EQ(hosted_answer(Protocol::chat, kImage, "", "deepseek-v4-pro"), kAccepted);
}

TEST(HostedContract, ABodyOfTheWrongShapeIsRefusedBeforeAnyRule) {
  EXPECT_THAT(hosted_answer(Protocol::chat, R"({"role":"tool","content":""})"),
              testing::EndsWith("target type: messages[0]: missing field `tool_call_id`"));
  EXPECT_THAT(hosted_answer(Protocol::chat, R"({"role":"developer","content":""})"),
              HasSubstr("messages[0].role: unknown variant `developer`"));
}

TEST(HostedResponses, NothingMayStandBetweenTheCallsOfATurn) {
  const auto answer_with = [](std::string_view between) {
    return hosted_answer(Protocol::responses,
                         fmt::format(R"({{"type":"function_call","call_id":"a","name":"f","arguments":""}},{})"
                                     R"({{"type":"function_call","call_id":"b","name":"f","arguments":""}},)"
                                     R"({{"type":"function_call_output","call_id":"b","output":""}},)"
                                     R"({{"type":"function_call_output","call_id":"a","output":""}},{})",
                                     between, kQuestion));
  };
  EXPECT_EQ(answer_with(""), kAccepted);
  EXPECT_EQ(answer_with(R"({"role":"assistant","content":"And."},)"), "No tool output found for tool call a.");
}

TEST(SchemaFault, IsFoundAtAnyDepthAndByTheSchemasOwnDraft) {
  const auto fault_in = [](std::string_view schema) {
    const json::Document document(schema);
    return schema_fault(document.root()).value_or("");
  };
  EXPECT_EQ(fault_in(R"({"properties":{"a":{"required":true}}})"), R"(true is not of type "array")");
  EXPECT_EQ(fault_in(R"({"items": [ {} ]})"), R"([{}] is not of types "boolean", "object")");
  EXPECT_EQ(fault_in(R"({"items":[{}],"$schema":"http://json-schema.org/draft-07/schema#"})"), "");
  EXPECT_EQ(fault_in(R"({"$ref":"#/$defs/a"})"), "Pointer '/$defs/a' does not exist");
  EXPECT_EQ(fault_in(R"({"$ref":"#/$defs/a","$defs":{"a":{"pattern":"^(?!-)a$"}}})"), "");
}

}  // namespace
}  // namespace tooltrace::servers
