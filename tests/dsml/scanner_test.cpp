#include "dsml/scanner.hpp"

#include <gtest/gtest.h>

#include "dsml/written.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"

namespace tooltrace::dsml {
namespace {

using kit::block;
using kit::invoke;

const Toolset& tools() {
  static const Toolset kToolset{std::string(kit::kTools)};
  return kToolset;
}

/// The calls and the departures, such as `read{"path": "a.txt"} wrapper-missing`.
std::string summary(const Written& written) {
  std::string text;
  for (const WrittenCall& each : written.calls) {
    if (!each.damage) text += each.call.name + each.call.arguments + " ";
  }
  for (const Block& each : written.blocks) {
    for (const Departure& departure : each.departures) text.append(departure.code()) += ' ';
  }
  return std::string(trim(text));
}

std::string respelt(std::string text, std::string_view from, std::string_view to) {
  replace_all(text, from, to);
  return text;
}

std::vector<Block> scan_in_pieces(std::string_view text, bool thinking,
                                  const std::function<std::size_t()>& piece_size) {
  Scanner scanner(thinking);
  for (std::size_t size = 0; size < text.size(); size += piece_size()) scanner.advance(text.substr(0, size));
  scanner.finish(text);
  return scanner.take_blocks();
}

TEST(Scanner, ReadsEachSpellingSeenInTheFieldAtEverySplit) {
  const std::string sound = block(invoke());
  const std::string read = R"(read{"path": "a.txt"})";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {sound, read},
      {respelt(sound, "tool_calls", "function_calls"), read},
      {respelt(respelt(sound, "DSML｜", "DSML｜ "), "tool_calls", "calls"), read},
      {respelt(sound, "\n", "\r\n  "), read},
      {respelt(sound, "｜", "｜｜"), read + " odd-bars"},
      {respelt(sound, "｜", "|"), read + " odd-bars"},
      {respelt(sound, "｜", " | | "), read + " odd-bars"},
      {respelt(sound, "｜", "‖"), read + " odd-bars"},
      {respelt(sound, "｜", "\n|\n"), read + " odd-bars"},
      {respelt(sound, "\"read\"", "“read”"), read + " odd-quotes"},
      {kit::marked(invoke() + "\n</§tool_calls>"), read + " wrapper-missing"},
      {kit::marked("<§toolcalls>\n" + invoke() + "\n</§tool_calls>"), read + " wrapper-misspelt"},
      {kit::marked("<§tool_calls\n" + invoke()), read + " wrapper-misspelt wrapper-unclosed"},
      {block(kit::marked("<§invoke name=\"read\"/>")), "read{} self-closing-invoke"},
      {block(kit::marked(R"(<§invoke name="read">{"path": "a.txt"}</§invoke>)")), read + " json-body"},
      {block(kit::marked(
           R"(<§invoke name="read"><parameter name="limit">3</parameter><parameter name="path">4</parameter></§invoke>)")),
       R"(read{"limit": 3, "path": "4"} parameter-without-token string-attribute-missing)"},
      {respelt(sound, "｜DSML｜", ""), "wrapper-misspelt token-missing parameter-without-token"},
      {respelt(sound, "\"true\"", "\"invalid\""), "string-attribute-invalid"},
      {respelt(sound, "</｜DSML｜invoke>", ""), "invoke-unclosed"},
      {sound.substr(0, sound.find(".txt")), "parameter-unclosed invoke-unclosed wrapper-unclosed"},
      {kit::marked("<§tool_calls>\n<§invoke name=\"read {\npath: a"),
       "unfinished-tag invoke-unclosed wrapper-unclosed"},
      {kit::marked("Next.\n</§parameter>\n</§invoke>\n</§tool_calls>"), "stray-closer"},
      {block(invoke(" <b>`x`</parameter>\n")), R"(read{"path": " <b>`x`</parameter>\n"})"},
      {"An odd ` tick.\n\n" + sound, read},
      {"```\nquoted\n```\n" + sound, read},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(summary(read_leaked("", text, tools())), expected) << text;
    for (std::size_t at = 1; at < text.size(); ++at) {
      ASSERT_EQ(scan_in_pieces(text, false, [&] { return at; }), scan(text)) << text << " in pieces of " << at;
    }
  }
}

TEST(Scanner, TellsAQuotationFromACall) {
  const std::string sound = block(invoke());
  for (const std::string& text :
       {"```xml\n" + sound + "\n```", "~~~\n\n" + sound, "````\n```\n" + sound + "\n```\n````", "Like `" + sound + "`.",
        "Like this: ```\n\n" + sound + "```", "> " + respelt(sound, "\n", "\n> "),
        kit::marked("A block opens with <§tool_calls> and then lists its calls."),
        std::string("In BPEL, <invoke name=\"pay\"></invoke> calls a partner.")}) {
    EXPECT_EQ(summary(read_leaked("", text, tools())), "") << text;
  }
  EXPECT_TRUE(read_leaked("I could write " + sound + " but will not.", "No.", tools()).empty());
  EXPECT_TRUE(read_leaked("So:\n\n" + sound + "\n", "", tools()).is_safe_to_run());
}

TEST(Scanner, SplitsARawCompletionAtTheThinkMark) {
  const std::string sound = block(invoke());
  EXPECT_EQ(read_completion("```open fence</think>\n\n" + sound, true, tools()).calls.size(), 1);
  EXPECT_TRUE(read_completion(sound + " is a draft.</think>No.", true, tools()).empty());
  EXPECT_TRUE(read_completion(sound + "</think><｜end▁of▁sentence｜>", true, tools()).in_reasoning);
  EXPECT_EQ(summary(read_completion(block(invoke("</think>")), false, tools())), R"(read{"path": "</think>"})");
}

TEST(Scanner, GivesByteOffsets) {
  const std::string text = "메모\n\n" + block(invoke());
  const Block found = scan(text).at(0);
  EXPECT_EQ(found.span, (Span{8, text.size()}));
  EXPECT_EQ(found.invokes.at(0).span.in(text), invoke());
  EXPECT_EQ(found.invokes[0].parameters.at(0).value.in(text), "a.txt");
}

TEST(Scanner, AParameterThatSwallowsTheNextIsDamage) {
  const std::string text = block(invoke(kit::marked("a.txt\n<§parameter name=\"limit\" string=\"false\">3")));
  EXPECT_EQ(read_leaked("", text, tools()).damage().value().kind, Departure::Kind::parameter_unclosed);
}

TEST(Scanner, GivesTheSameBlocksHoweverAnyTextIsSplit) {
  kit::for_all(4000, [](kit::Choices& choices) {
    const bool thinking = choices.below(2) == 0;
    const std::string text = kit::marked(choices.text({"<§tool_calls>",
                                                       "</§tool_calls>",
                                                       "<§invoke name=\"read\">",
                                                       "</§invoke>",
                                                       "<§parameter name=\"path\" string=\"true\">",
                                                       "</§parameter>",
                                                       "<§invoke name=\"read\">",
                                                       "</think>",
                                                       "<",
                                                       "<§",
                                                       "<|DSML|",
                                                       "<invoke name=\"a\">",
                                                       "`",
                                                       "```",
                                                       "\n",
                                                       "\n\n",
                                                       " ",
                                                       "a",
                                                       "{",
                                                       ">",
                                                       "\""},
                                                      30));
    Scanner whole(thinking);
    whole.finish(text);
    return scan_in_pieces(text, thinking, [&] { return 1 + choices.below(9); }) == whole.blocks()
               ? ""
               : "differs on " + text;
  });
}

TEST(ForeignCalls, AreFoundOnlyAtTheEndAndOutsideQuotation) {
  for (const char* text : {R"(Next.
read{"path": "a"})",
                           R"(read(path="a"))", R"(<tool_call>{"name": "read", "arguments": {}}</tool_call>)",
                           "<read>\n<path>a</path>\n</read>"}) {
    EXPECT_TRUE(find_foreign_call(text, tools())) << text;
  }
  for (const char* text : {R"(Use read{"path": "a"} for that.)", "```\nread{\"path\": \"a\"}",
                           R"(The file has {"port": 1})", R"(open{"path": "a"})"}) {
    EXPECT_FALSE(find_foreign_call(text, tools())) << text;
  }
}

}  // namespace
}  // namespace tooltrace::dsml
