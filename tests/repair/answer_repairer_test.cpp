#include "repair/answer_repairer.hpp"

#include <gmock/gmock.h>

#include "json/string.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"
#include "kit/responses.hpp"
#include "kit/written_answer.hpp"

namespace tooltrace::repair {
namespace {

using namespace kit;
using testing::HasSubstr;
using testing::Not;

Request asking(Protocol protocol) {
  return {.protocol = protocol, .tools = std::make_shared<const Toolset>(std::string(kTools))};
}

std::string mend(const Request& request, std::string_view body, Mending mending = {true, true}) {
  AnswerRepairer repairer(request, mending, !body.starts_with('{'));
  for (std::size_t size = 0; size < body.size(); size += 97) repairer.advance(body.substr(0, size), {});
  repairer.finish(body);
  return repairer.output();
}

Message saying(std::string reasoning, std::string text) {
  return {.text = std::move(text), .reasoning = {.text = std::move(reasoning)}};
}

std::string calls_of(const Answer& answer) { return summary({.calls = answer.message.calls}); }

void in_every_form(const std::function<void(Protocol, std::size_t)>& check) {
  for (const Protocol protocol : kProtocols) {
    for (const std::size_t piece : {0U, 1U, 7U, 1000U}) {
      SCOPED_TRACE(testing::Message() << "protocol " << static_cast<int>(protocol) << ", pieces of " << piece);
      check(protocol, piece);
    }
  }
}

TEST(Recovery, FindsACallInOllamasReasoningAndNotInASummary) {
  const std::string leaked = "R\n\n" + block(invoke());
  for (const std::string& body :
       {response_of(ollama_item(leaked)), stream_of(ollama_item(leaked), ollama_item(leaked))}) {
    const std::string mended = mend(asking(Protocol::responses), body);
    const Answer answer = read_answer(Protocol::responses, mended);
    EXPECT_EQ(answer.message.calls.size(), 1);
    EXPECT_EQ(trim(answer.message.reasoning.text), "R");
    EXPECT_THAT(mended, Not(HasSubstr("DSML")));
  }
  const std::string summarised = response_of(reasoning_item(summary_of(leaked)));
  EXPECT_EQ(mend(asking(Protocol::responses), summarised), summarised);
}

TEST(Recovery, MakesCallsOfLeakedMarkupAndTakesItOutOfTheText) {
  const std::string both = block(invoke(" 메모\n") + "\n" + invoke("b", "write"));
  in_every_form([&](Protocol protocol, std::size_t piece) {
    for (const Message& leaked : {saying("R", "Look.\n\n" + both), saying("R\n\n" + both, ""),
                                  saying("R", invoke(" 메모\n") + "\n\n" + invoke("b", "write"))}) {
      const std::string mended = mend(asking(protocol), write_answer(protocol, leaked, piece));
      const Answer answer = read_answer(protocol, mended);
      EXPECT_EQ(calls_of(answer), R"(||read{"path": " 메모\n"}|write{"path": "b"}|)");
      EXPECT_EQ(trim(answer.message.reasoning.text), "R");
      EXPECT_THAT(std::string(trim(answer.message.text)), testing::AnyOf("Look.", ""));
      EXPECT_THAT(mended, Not(HasSubstr("DSML")));
      EXPECT_TRUE(answer.closed && (protocol == Protocol::responses || answer.finish == Finish::calls));
      EXPECT_NE(answer.message.calls.at(0).id, answer.message.calls.at(1).id);
    }
  });
}

TEST(Recovery, AStrayBacktickOrAClosedFenceHidesNothing) {
  in_every_form([&](Protocol protocol, std::size_t piece) {
    for (const std::string before : {"The ` key.\n", "```md\n```sh\nls\n```\n```\n\n"}) {
      const std::string body = write_answer(protocol, saying("", before + block(invoke())), piece);
      EXPECT_EQ(read_answer(protocol, mend(asking(protocol), body)).message.calls.size(), 1) << before;
    }
  });
}

TEST(Recovery, KeepsToTheToolsThatTheRequestAllows) {
  Request request = asking(Protocol::chat);
  request.allowed_tools = {"read"};
  for (const std::string name : {"read", "write"}) {
    const std::string body = write_answer(Protocol::chat, saying("", block(invoke("a", name))), 7);
    EXPECT_EQ(read_answer(Protocol::chat, mend(request, body)).message.calls.size(), name == "read" ? 1 : 0);
  }
}

TEST(Recovery, LeavesAnythingUnsafeAsText) {
  const std::string sound = block(invoke());
  const std::vector<Message> unsafe = {
      saying("", "```\n" + sound + "\n```"),
      saying("", "```md\n```xml\n<a/>\n```\n" + sound + "\n```"),
      saying("", "```\n      ```\n" + sound + "\n```"),
      saying("", "- ~~~\n" + sound + "\n  ~~~"),
      saying("", "A ` and then `" + sound + "`"),
      saying("", "As in `\n" + sound + "\n`."),
      saying("", "An example:\n\n    " + sound),
      saying("", "<pre><code>\n" + sound + "\n</code></pre>"),
      saying("", "The log has \"" + sound + "\", which I will not run."),
      saying("", marked("<§tool_calls>\n") + invoke() + marked("\n<§inv")),
      saying("", block(invoke("a", "erase"))),
      saying("", block(invoke("a", "Read"))),
      saying("", sound + "\nThen:\n" + invoke("a", "erase")),
      saying("", block(invoke() + marked("\n<§invoke name=\"read\">\n</§invoke>"))),
      saying("", sound.substr(0, sound.rfind(marked("</§invoke>")))),
      saying("", sound + marked("\n<§invoke na")),
      saying("", marked("</§parameter></§invoke>\n") + invoke()),
      saying("", R"(<invoke name="read"><parameter name="path" string="true">a</parameter></invoke>)"),
      saying("", block(invoke(marked("a\n<§parameter name=\"other\" string=\"true\">b")))),
      saying(
          "",
          marked(
              R"(<§invoke name="read"><§parameter name="path" string="false">"a", "limit": 1</§parameter></§invoke>)")),
      saying(sound + " is one way.", ""),
      saying(sound, "I will not."),
  };
  in_every_form([&](Protocol protocol, std::size_t piece) {
    for (const Message& message : unsafe) {
      EXPECT_EQ(summary(read_answer(protocol, mend(asking(protocol), write_answer(protocol, message, piece))).message),
                summary(message));
    }
    const auto calls_after = [&](const Request& request, const std::string& body, Mending mending = {true, true}) {
      return read_answer(protocol, mend(request, body, mending)).message.calls.size();
    };
    const std::string leak = write_answer(protocol, saying("", sound), piece);
    Request forbidding = asking(protocol);
    forbidding.tool_choice = ToolChoice::none;
    EXPECT_EQ(calls_after(forbidding, leak), 0);
    EXPECT_EQ(calls_after(asking(protocol), leak, {.fix = true}), 0);
    EXPECT_EQ(calls_after(asking(protocol), write_answer(protocol, saying("", sound), piece, Finish::length)), 0);
    EXPECT_EQ(calls_after(asking(protocol), write_answer(protocol, saying("", sound), piece, Finish::filtered)), 0);
    EXPECT_EQ(
        calls_after(asking(protocol),
                    write_answer(protocol, {.text = sound, .calls = {{"c", "read", "", R"({"path":"b"})"}}}, piece)),
        1);
  });
}

TEST(Recovery, ACutStreamGetsItsHeldTextAndNoCall) {
  const std::string text = "Look.\n\n" + block(invoke());
  const std::string stream = write_answer(Protocol::chat, saying("", text), 5);
  const Answer answer =
      read_answer(Protocol::chat, mend(asking(Protocol::chat), stream.substr(0, stream.rfind("data: {"))));
  EXPECT_EQ(summary(answer.message), "|" + text + "|");
  EXPECT_FALSE(answer.is_complete());
}

TEST(Recovery, AStreamGivesWhatTheWholeAnswerDoesAndAMendedOneNeedsNothing) {
  for_all(1200, [](Choices& choices) {
    const Protocol protocol = kProtocols.at(choices.below(3));
    const std::string sound = invoke();
    const std::string undeclared = invoke("a", "erase");
    const auto text = [&] {
      return marked(choices.text({sound, sound, undeclared, "<§tool_calls>", "</§tool_calls>", "\n", "\n\n", " ",
                                  "Word", "<", "`", "</think>", "</invoke>"},
                                 5));
    };
    const Message message = saying(text(), choices.below(3) == 0 ? "" : text());
    const Answer whole = read_answer(protocol, mend(asking(protocol), write_answer(protocol, message, 0)));
    const std::string stream = mend(asking(protocol), write_answer(protocol, message, 1 + choices.below(40)));
    const Answer streamed = read_answer(protocol, stream);
    const bool is_unchanged =
        summary(whole.message) == summary(message) && summary(streamed.message) == summary(message);
    const bool holds =
        calls_of(whole) == calls_of(streamed) && trim(whole.message.text) == trim(streamed.message.text) &&
        (whole.message.calls.empty()
             ? is_unchanged
             : summary(read_answer(protocol, mend(asking(protocol), stream)).message) == summary(streamed.message));
    return holds ? ""
                 : "differs on " + summary(message) + " whole: " + summary(whole.message) +
                       " streamed: " + summary(streamed.message);
  });
}

TEST(Recovery, HoldsBackOnlyWhatCouldBeMarkupAndKeepsTheClientWaiting) {
  AnswerRepairer repairer(asking(Protocol::chat), {.recover_calls = true}, true);
  std::string stream;
  protocol::AnswerStage::Moment now;
  const auto passed_after = [&](const std::string& text) {
    repairer.advance(stream += chunk("{\"content\":" + json::quote(marked(text)) + "}"), now);
    return read_answer(Protocol::chat, repairer.output()).message.text;
  };
  EXPECT_EQ(passed_after("a <"), "a ");
  EXPECT_EQ(passed_after("b> <inv"), "a <b> ");
  EXPECT_EQ(passed_after("ented\n<§invoke name=\"read\">\n<§parameter name=\"path\" string=\"true\">x"),
            "a <b> <invented\n");
  const std::size_t before = repairer.output().size();
  now += std::chrono::seconds(2);
  EXPECT_EQ(passed_after("y"), "a <b> <invented\n");
  EXPECT_EQ(repairer.output().substr(before), chunk(R"({"content":""})"));
  EXPECT_THAT(passed_after("</§parameter>\n</§invoke>\n<§invoke name=\"erase\">"), testing::EndsWith("\"erase\">"));
}

TEST(Recovery, ResponsesEventsStayNumberedInOrder) {
  const std::string mended =
      mend(asking(Protocol::responses), write_answer(Protocol::responses, saying("R", "a <b\n" + block(invoke())), 4));
  protocol::SseSplitter splitter;
  for (std::int64_t expected = 0; const auto event = splitter.next(mended); ++expected) {
    const json::Document data(event->data.value());
    EXPECT_EQ(data["sequence_number"].integer(), expected);
  }
}

TEST(Fix, AnAnswerThatNeedsNothingPassesByteForByte) {
  in_every_form([](Protocol protocol, std::size_t piece) {
    const std::string body = write_answer(
        protocol, {.text = "Plain.\n", .reasoning = {.text = "R"}, .calls = {{"c", "read", "", R"({"path":"<b>"})"}}},
        piece, Finish::calls);
    EXPECT_EQ(mend(asking(protocol), body), body);
  });
  for (const std::string_view odd : {"{not JSON", "data: {\"cut", ": hello\r\n\r\ndata: 1\ndata: 2\n\n"})
    EXPECT_EQ(mend(asking(Protocol::chat), odd), odd);
}

TEST(Fix, CorrectsAFinishReasonOnlyIfItCannotMeanACut) {
  const auto finish_after = [](std::string_view reason, std::string_view arguments = R"({"path":"a"})",
                               std::string_view more = "") {
    std::string body = answer(assistant({call("c", arguments)}), reason);
    body.insert(body.size() - 3, more);
    return read_answer(Protocol::chat, mend(asking(Protocol::chat), body)).finish_reason;
  };
  for (const char* reason : {"stop", "eos_token"}) EXPECT_EQ(finish_after(reason), "tool_calls");
  for (const char* reason :
       {"length", "abort", "error", "content_filter", "insufficient_system_resource", "unheard_of"})
    EXPECT_EQ(finish_after(reason), reason);
  EXPECT_EQ(finish_after("stop", R"({"path":"a)"), "stop");
  EXPECT_EQ(finish_after("stop", R"({"path":"a"})", R"(,"stop_reason":"END")"), "stop");
  EXPECT_EQ(finish_after("stop", R"({"path":"a"})", R"(,"native_finish_reason":"length")"), "stop");
  const std::string stream = write_answer(Protocol::messages, {.calls = {{"c", "read", "", R"({"path":"a"})"}}}, 3);
  EXPECT_EQ(read_answer(Protocol::messages, mend(asking(Protocol::messages), stream)).finish_reason, "tool_use");
}

TEST(Fix, TakesEmptyIdsAndNamesOutOfLaterDeltas) {
  const std::string first = chunk(R"({"tool_calls":[{"index":0,"id":"c","function":{"name":"read","arguments":""}}]})");
  const std::string later =
      chunk(R"({"tool_calls":[{"index":0,"id":"","type":null,"function":{"name":null,"arguments":"a"}}]})");
  const std::string clean = chunk(R"({"tool_calls":[{"index":0,"function":{"arguments":"a"}}]})");
  EXPECT_EQ(mend(asking(Protocol::chat), first + later + later), first + clean + clean);
}

}  // namespace
}  // namespace tooltrace::repair
