#include "repair/lost_reasoning.hpp"

#include <gmock/gmock.h>

namespace tooltrace::repair {
namespace {

TEST(LostReasoning, APlaceholderSaysOnlyThatTheReasoningIsNotThere) {
  for (const char* text : {"", " ", ".", "…", "-", "[omitted]", "(reasoning unavailable)", "Thinking...", "N/A",
                           "[No reasoning was recorded for this turn]", "<empty>", "null"})
    EXPECT_TRUE(is_placeholder(text)) << text;
  for (const char* text : {"(1) read it (done)", "[plan: read a.txt]", "[REDACTED]", "***", "ok", "No.", "42", "읽는다",
                           "The tool call is missing.", "[reasoning hidden]", "Call the tool."})
    EXPECT_FALSE(is_placeholder(text)) << text;
}

TEST(LostReasoning, ACutCopyHasNothingButTheOriginalAndANoteOfTheCut) {
  constexpr std::string_view kWhole = "The key is sk-123 😀 – so I will read the file first.";
  for (const char* text :
       {"The key", "file first.", "so I will read the", "The key is...", "The key is sk-123 😀 …", "… the file first.",
        "The key [truncated]", "The key… (41 more characters)", "The key is sk-123 \xED\xA0\xBD",
        "The key is sk-123 \uFFFD…", "The key [... 20 chars truncated ...] file first."})
    EXPECT_TRUE(is_cut_copy(text, kWhole)) << text;
  for (const char* text :
       {"The key is *** 😀 – so I will read the file first.", "The key is … 😀 – so I will read the file first.",
        "The key is 😀 – so I will read the file first.", "The key is sk-123 😀 – so I will read the [REDACTED]",
        "The key is sk-123 😀 – so I will read the ***",
        "The key is sk-123 😀 – so I will read the file first. Or not.", "The key is sk-123 😀 – so I will write.",
        "read", "The key is .......", "Other words... (truncated)"})
    EXPECT_FALSE(is_cut_copy(text, kWhole)) << text;
}

}  // namespace
}  // namespace tooltrace::repair
