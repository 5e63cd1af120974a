#include "agents/refusal_text.hpp"

#include <gtest/gtest.h>

namespace tooltrace::agents {
namespace {

TEST(RefusalTexts, AreKnownAtTheStartOfAResultAndNotInsideAFile) {
  const std::vector<std::pair<Refusal, std::string>> cases = {
      {Refusal::unknown_tool, "<tool_use_error>Error: No such tool available: X</tool_use_error>"},
      {Refusal::unknown_tool, "unsupported call: X"},
      {Refusal::unknown_tool,
       "The arguments provided to the tool are invalid: Model tried to call unavailable tool 'x'."},
      {Refusal::unknown_tool, "Tool \"X\" not found in registry."},
      {Refusal::unknown_tool, "Error: Tool 'X' not found"},
      {Refusal::unknown_tool, "Error: unknown tool \"\""},
      {Refusal::bad_arguments, "<tool_use_error>InputValidationError: Read failed"},
      {Refusal::bad_arguments, "params/file_path must be string"},
      {Refusal::bad_arguments, "Error: invalid arguments: path"},
      {Refusal::permission, "exec_command failed: CreateProcess { message: Rejected(\"approval request failed\") }"},
      {Refusal::permission, "Error: [sandbox: file access denied under read-only mode]"},
      {Refusal::permission, "The user has specified a rule which prevents you from using this specific tool call."},
  };
  for (const auto& [refusal, text] : cases) {
    EXPECT_EQ(refusal_in(text), refusal) << text;
    EXPECT_EQ(refusal_in("1\t# Known errors\n2\t" + text), std::nullopt) << text;
  }
  EXPECT_EQ(refusal_in("cat: /etc/shadow: Permission denied"), std::nullopt);
}

}  // namespace
}  // namespace tooltrace::agents
