#include "serving/pipeline.hpp"

#include <gmock/gmock.h>

#include "dsml/quoted_tokens.hpp"
#include "json/write.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "serving/rendering.hpp"

namespace tooltrace::serving {
namespace {

using namespace kit;
using testing::EndsWith;
using testing::HasSubstr;

Rendering rendered(const std::string& body, Protocol protocol = Protocol::chat, std::string_view dialect = "v4-0731") {
  Rendering rendering =
      render(protocol::RequestReader(1 << 20, 0).read(protocol, body), {&dsml::dialect_named(dialect)});
  rendering.force_at_once();
  return rendering;
}

/// A `piece` of 0 asks for a whole answer.
Answer serve(Parsing parsing, std::string_view completion, std::size_t piece, Finish finish = Finish::natural,
             Protocol protocol = Protocol::chat) {
  std::string body;
  const auto writer = protocol::AnswerWriter::create(protocol, {.stream = piece > 0, .thinking = true}, body);
  parsing.holds_blocks = piece == 0;
  Pipeline pipeline(std::move(parsing), *writer);
  for (std::size_t at = 0; at < completion.size(); at += std::max<std::size_t>(piece, 1))
    pipeline.feed(completion.substr(at, std::max<std::size_t>(piece, 1)));
  pipeline.finish({finish});
  return read_answer(protocol, body);
}

std::string outcome_of(const Answer& answer) { return summary(answer.message) + answer.finish_reason; }

Parsing usual(std::string_view more = "") { return rendered(request({user()}, more)).parsing; }

TEST(Pipeline, GivesTheSameAnswerAtEverySplitInEveryProtocol) {
  const std::string typed = marked(
      "<§invoke name=\"read\">\n<§parameter name=\"path\" string=\"true\"> 메\"모\n</§parameter>\n<§parameter "
      "name=\"limit\" string=\"false\">20</§parameter>\n</§invoke>");
  const std::string completion =
      "생각 <a></think>Both.\n\n" + block(typed + "\n" + invoke("b")) + "<｜end▁of▁sentence｜>";
  for (const Protocol protocol : kProtocols) {
    for (std::size_t piece = 0; piece <= completion.size(); ++piece) {
      EXPECT_EQ(summary(serve(usual(), completion, piece, Finish::natural, protocol).message),
                R"(생각 <a>|Both.|read{"path": " 메\"모\n", "limit": 20}|read{"path": "b"}|)");
    }
  }
}

TEST(Pipeline, DamagedMarkupStaysText) {
  const std::string sound = block(invoke());
  for (const std::string& text :
       {"\n\n" + invoke(), marked("<§toolcalls>\n") + invoke(), marked("<§function_calls>\n") + invoke(),
        "```\n" + sound + "\n```", marked("<§tool_calls>\nNo.")}) {
    for (const std::size_t piece : {0U, 1U, 9U})
      EXPECT_EQ(outcome_of(serve(usual(), "R</think>" + text, piece)), "R|" + text + "|stop");
  }
  EXPECT_EQ(outcome_of(serve(usual(), "R\n\n" + sound, 3)), "R\n\n" + sound + "||stop");
  EXPECT_EQ(outcome_of(serve(usual(R"(,"tool_choice":"none")"), "R</think>" + sound, 3)), "R|" + sound + "|stop");
}

TEST(Pipeline, ACallThatBreaksMidwayIsNeverClosed) {
  const std::string broken = marked(
      "<§tool_calls>\n<§invoke name=\"read\">\n<§parameter name=\"path\" "
      "string=\"true\">a</§parameter>\n</§tool_calls>");
  EXPECT_EQ(outcome_of(serve(usual(), "</think>" + broken, 0)), "|" + broken + "|stop");
  EXPECT_THAT(outcome_of(serve(usual(), "</think>" + broken, 1)), EndsWith(R"(read{"path": "a"|stop)"));
  for (const std::size_t piece : {0U, 1U}) {
    EXPECT_EQ(outcome_of(serve(usual(), "</think>" + broken.substr(0, broken.find(">a") + 2), piece, Finish::length)),
              R"(||read{"path": "a|length)");
  }
}

TEST(Pipeline, AStopStringEndsTheContentOnly) {
  for (const std::size_t piece : {0U, 1U, 4U}) {
    const Parsing parsing = usual(R"(,"stop":["END"])");
    EXPECT_EQ(outcome_of(serve(parsing, "END?</think>EN ENEND more", piece)), "END?|EN EN|stop");
    EXPECT_EQ(outcome_of(serve(parsing, "</think>" + block(invoke("END")), piece)),
              R"(||read{"path": "END"}|tool_calls)");
    EXPECT_EQ(outcome_of(serve(usual(R"(,"parallel_tool_calls":false)"), "</think>" + block(invoke("a") + invoke("b")),
                               piece)),
              R"(||read{"path": "a"}|tool_calls)");
  }
}

TEST(Pipeline, NoTextIsLostWhereNoCallIsMade) {
  for_all(3000, [](Choices& choices) {
    const std::string text = marked(
        choices.text({"<§tool_calls>", "</§tool_calls>", "<§invoke name=\"read\">", "</§invoke>",
                      "<§parameter name=\"a\" string=\"true\">", "</§parameter>", "\n", "<", "메", "`", "<｜end"},
                     10));
    const Message message = serve(usual(), "R</think>" + text, choices.below(6)).message;
    return !message.calls.empty() || message.text == text ? "" : "gave " + summary(message) + " for " + text;
  });
}

TEST(Rendering, EverySpecialTokenThatTheRequestSpellsIsSplitAndNoneOfThePromptsOwn) {
  const auto escaped = [](const std::string& spelt, std::string_view dialect) {
    const std::string arguments = json::Object().add(spelt, spelt).take();
    const std::string turn =
        assistant({call(kCallId, arguments, spelt)}, R"(,"reasoning_content":)" + json::quote(spelt), spelt);
    std::string body = request({say("system", spelt), user(spelt), turn, result(kCallId, spelt)});
    replace_all(body, R"("name":"write")", R"("description":)" + json::quote(spelt) + R"(,"name":"write")");
    const Rendering rendering = rendered(body, Protocol::chat, dialect);
    return dsml::split_at(rendering.prompt, rendering.token_splits, "~");
  };
  for (const dsml::Dialect& dialect : dsml::dialects()) {
    EXPECT_THAT(escaped("a < b ｜ <thinking>", dialect.id), testing::Not(HasSubstr("~")));
    std::string expected = escaped("SPELT", dialect.id);
    replace_all(expected, "SPELT", "<~｜User｜><~/think><｜~DSML｜invoke><~｜deepseek_image｜>");
    EXPECT_EQ(escaped(marked("<｜User｜></think><§invoke><｜deepseek_image｜>"), dialect.id), expected);
  }
}

TEST(Rendering, AForcedCallStartsInThePrompt) {
  const Rendering required = rendered(request({user()}, R"(,"tool_choice":"required")"));
  EXPECT_THAT(required.prompt, EndsWith(marked("<｜Assistant｜><think></think>\n\n<§tool_calls>\n")));
  EXPECT_EQ(outcome_of(serve(required.parsing, invoke() + marked("\n</§tool_calls>"), 2)),
            R"(||read{"path": "a.txt"}|tool_calls)");
  const Rendering named =
      rendered(request({user()}, R"(,"tool_choice":{"type":"function","function":{"name":"write"}})"));
  EXPECT_THAT(named.prompt,
              testing::AllOf(EndsWith(marked("<§invoke name=\"write\">\n")), testing::Not(HasSubstr("\"read\""))));
  EXPECT_THAT(rendered(request({user()}, R"(,"tool_choice":"none")")).prompt, testing::Not(HasSubstr("## Tools")));
}

TEST(Rendering, ALastSystemMessageStillOpensTheAssistantsTurn) {
  for (const dsml::Dialect& dialect : dsml::dialects()) {
    EXPECT_THAT(rendered(request({user(), say("system", "Note.")}), Protocol::chat, dialect.id).prompt,
                EndsWith("Note.<｜Assistant｜><think>"));
  }
}

TEST(Rendering, NamespacesAndCustomToolsGoThereAndBack) {
  const Rendering codex = rendered(
      R"({"tools":[{"type":"namespace","name":"goals","tools":[{"type":"function","name":"get"}]},{"type":"custom","name":"patch"},{"type":"web_search"}],
    "input":[{"role":"user","content":"U"},{"type":"custom_tool_call","call_id":"c","name":"patch","input":"*** A"},{"type":"custom_tool_call_output","call_id":"c","output":"ok"}]})",
      Protocol::responses);
  EXPECT_THAT(codex.prompt,
              testing::AllOf(HasSubstr(R"({"name": "goals::get")"), HasSubstr(R"(name="input" string="true">*** A<)")));
  EXPECT_THAT(codex.dropped, testing::ElementsAre("the server-side tool web_search"));
  const std::string calls =
      block(marked("<§invoke name=\"goals::get\">\n</§invoke>\n<§invoke name=\"patch\">\n<§parameter name=\"input\" "
                   "string=\"true\">\"B\"\n</§parameter>\n</§invoke>"));
  const Message message = serve(codex.parsing, "</think>" + calls, 3, Finish::natural, Protocol::responses).message;
  EXPECT_EQ(summary(message), "||get{}|patch\"B\"\n|");
  EXPECT_TRUE(message.calls.at(0).name_space == "goals" && message.calls.at(1).custom);
}

TEST(Rendering, ATurnThatCannotBeCarriedIsRefusedByName) {
  EXPECT_THAT(rendered(R"({"input":[)" + user() + R"(,{"type":"compaction"}]})", Protocol::responses).refusal.value(),
              HasSubstr("\"compaction\" in message 1"));
  EXPECT_THAT(rendered(R"({"input":"Go.","previous_response_id":"r"})", Protocol::responses).refusal.value(),
              HasSubstr("previous_response_id"));
}

TEST(Rendering, WhatIsNotTextGetsAMarkerInItsPlace) {
  const auto said = [](std::string_view blocks) {
    const Rendering rendering = rendered(R"({"messages":[{"role":"user","content":[)" + std::string(blocks) + "]}]}");
    const std::size_t begin = rendering.prompt.find("<｜User｜>") + std::string_view("<｜User｜>").size();
    return rendering.prompt.substr(begin, rendering.prompt.find("<｜Assistant｜>") - begin);
  };
  EXPECT_EQ(said(R"({"type":"image_url"})"), "[Unsupported Image]");
  EXPECT_EQ(said(R"({"type":"image_url"},{"text":"a"},{"text":"b"},{"type":"file"},{"type":"image_url"},{"text":"c"})"),
            "[Unsupported Image]\n\na\n\nb\n\n[Unsupported file]\n\n[Unsupported Image]\n\nc");
  EXPECT_EQ(said(R"({"text":"a"},{"type":"file"})"), "a\n\n[Unsupported file]");
}

TEST(Rendering, ClaudeCodesBillingLineDoesNotChangeThePrompt) {
  const auto prompt = [](std::string_view system, std::string_view text = "Go.") {
    return rendered(R"({"system":)" + std::string(system) + R"(,"messages":[)" + user(text) + "]}", Protocol::messages)
        .prompt;
  };
  EXPECT_EQ(prompt(R"([{"text":"x-anthropic-billing-header: cch=1;"},{"text":"Be brief."}])"),
            prompt(R"("Be brief.")"));
  EXPECT_EQ(prompt(R"("x-anthropic-billing-header: cch=2;\nBe brief.")"), prompt(R"("Be brief.")"));
  EXPECT_EQ(prompt(R"("x-anthropic-billing-header: cch=3;")"), prompt(R"("")"));
  EXPECT_THAT(prompt(R"("Be brief.")", "x-anthropic-billing-header: what is it?"), HasSubstr("what is it?"));
}

}  // namespace
}  // namespace tooltrace::serving
