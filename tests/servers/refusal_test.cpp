#include "servers/refusal.hpp"

#include <gtest/gtest.h>

namespace tooltrace::servers {
namespace {

TEST(Refusals, EachKnownTextHasItsCause) {
  const std::vector<std::pair<Refusal, std::string_view>> cases = {
      {Refusal::reasoning_missing,
       "Error from provider (DeepSeek): The `reasoning_text` in the thinking mode must be passed back to the API."},
      {Refusal::reasoning_missing, "Missing `reasoning_content` field in the assistant message at message index 2."},
      {Refusal::result_missing,
       "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: a."},
      {Refusal::result_missing, "No tool output found for tool call a."},
      {Refusal::result_without_call,
       "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"},
      {Refusal::result_without_call,
       "unexpected `messages.2.content.0: tool_use_id` found in `tool_result` blocks: a."},
      {Refusal::id_repeated, "Duplicate value for 'tool_call_id' of a in message[3]"},
      {Refusal::id_repeated, "Duplicate 'call_id': a."},
      {Refusal::replayed_arguments, "Assistant tool call function.arguments must be valid JSON."},
      {Refusal::replayed_turn_malformed, "Invalid 'messages[1].tool_calls': empty array."},
      {Refusal::replayed_turn_malformed, "Invalid assistant message: content or tool_calls must be set"},
      {Refusal::body_malformed,
       "Failed to deserialize the JSON body into the target type: messages[0].role: unknown variant `developer`"},
      {Refusal::tool_choice,
       "Invalid value for 'tool_call': no function named 'f' was specified in the 'tools' parameter."},
      {Refusal::tools_not_enabled, "tool_choice=\"required\" requires --tool-call-parser to be set"},
      {Refusal::tool_schema, "The top level of the function parameters schema must be an object."},
      {Refusal::tool_name, "Tool names must be unique."},
      {Refusal::context_limit,
       "This model's maximum context length is 131072 tokens. However, you requested 140000 tokens"},
      {Refusal::parameter, "Invalid max_tokens value, the valid range of max_tokens is [1, 393216]"},
      {Refusal::parameter, "logprobs is not supported with tools + stream"},
      {Refusal::server_fault, "Failed to parse input at pos 0: <think>"},
      {Refusal::unknown, "Bad request"},
  };
  for (const auto& [cause, text] : cases) EXPECT_EQ(classify_refusal(400, text), cause) << text;
  EXPECT_EQ(classify_refusal(402, "Insufficient Balance"), Refusal::credentials);
  EXPECT_EQ(message_index_in("target type: messages[12].content: invalid type"), 12);
}

}  // namespace
}  // namespace tooltrace::servers
