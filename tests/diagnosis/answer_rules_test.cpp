// The rules that one exchange decides: request, runtime, model and parser.
#include <gtest/gtest.h>

#include "kit/chat.hpp"

namespace tooltrace::kit {
namespace {

using trace::Ended;
using trace::Exchange;

Exchange first(std::string_view message, std::string_view finish = "", std::string_view more = "") {
  return round_trip(request({user()}, more), answer(message, finish));
}

Exchange with_raw(Exchange exchange, std::string raw) {
  exchange.raw = std::move(raw);
  return exchange;
}

Exchange ended(Exchange exchange, Ended how) {
  exchange.ended = how;
  return exchange;
}

std::string prose(std::string_view text) { return assistant({}, "", text); }

TEST(Model, ACutIsToldFromBrokenMarkupWithoutAUsageChunk) {
  const auto cut_call = [](std::string_view more, std::string_view ending, std::optional<std::int64_t> tokens) {
    const std::string opening =
        R"({"tool_calls":[{"index":0,"id":"c","function":{"name":"read","arguments":"{\"path\": \"a"}}]})";
    const std::string last =
        R"(data: {"choices":[{"delta":{},"finish_reason":"tool_calls")" + std::string(ending) + "}]}\n\n";
    Exchange exchange = round_trip(request({user()}, more), chunk(opening) + last + std::string(kDone));
    exchange.raw =
        marked("So.</think>\n\n<§tool_calls>\n<§invoke name=\"read\">\n<§parameter name=\"path\" string=\"true\">a;");
    exchange.raw_tokens = tokens;
    return outcome({exchange});
  };
  EXPECT_EQ(cut_call(R"(,"max_tokens":30)", "", 30), "broken at model: output-cut");
  EXPECT_EQ(cut_call(R"(,"max_tokens":30)", "", 29), "broken at model: markup-broken");
  EXPECT_EQ(cut_call("", R"(,"stop_reason":";")", 29), "broken at model: stop-string-cut");
  EXPECT_EQ(cut_call(R"(,"stop":[";"])", "", 29), "broken at model: stop-string-cut");
  EXPECT_EQ(cut_call(R"(,"stop":["END"])", R"(,"stop_reason":1)", 29), "broken at model: markup-broken");
}

TEST(Parser, ANullInALaterDeltaIsNoFaultButAnEmptyStringIs) {
  const auto repeating = [](std::string_view id) {
    const std::string opening = R"({"tool_calls":[{"index":0,"id":"c","function":{"name":"read","arguments":""}}]})";
    const std::string rest = R"({"tool_calls":[{"index":0,"id":)" + std::string(id) +
                             R"(,"function":{"name":null,"arguments":"{\"path\":\"a\"}"}}]})";
    return outcome({round_trip(request({user()}), chunk(opening) + chunk(rest, "tool_calls") + std::string(kDone))});
  };
  EXPECT_EQ(repeating("null"), "healthy");
  EXPECT_EQ(repeating(R"("")"), "healthy: empty-delta-fields?");
}

TEST(Runtime, ACutIsTheServersUnlessTheClientLeft) {
  const Exchange cut = round_trip(request({user()}), chunk(R"({"content":"So"})"));
  EXPECT_EQ(outcome({cut}), "broken at runtime: stream-cut");
  EXPECT_EQ(outcome({ended(cut, Ended::client_closed)}), "healthy: client-closed?");
  EXPECT_EQ(outcome({round_trip(cut.request, cut.answer + chunk("{}", "stop"))}), "healthy");
  EXPECT_EQ(outcome({round_trip(cut.request,
                                cut.answer + "data: {\"error\":{\"message\":\"boom\"}}\n\n" + std::string(kDone))}),
            "broken at runtime: server-error");
  EXPECT_EQ(outcome({first(prose("So"), "insufficient_system_resource")}), "broken at runtime: server-error");
  EXPECT_EQ(outcome({round_trip(cut.request, "<html>")}), "broken at runtime: answer-unreadable");
}

TEST(Runtime, AFailureBeforeAnyOutputPassesIfTheSameRequestThenSucceeds) {
  const std::string body = request({user()});
  const Exchange fine = first(prose("Done."));
  EXPECT_EQ(outcome({refused(body, "busy", 503), refused(body, "slow down", 429), fine}),
            "healthy: server-error? rate-limited?");
  EXPECT_EQ(outcome({refused(body, "busy", 503), refused(body, "busy", 503)}),
            "broken at runtime: server-error server-error");
  EXPECT_EQ(outcome({refused(request({user("Other.")}), "busy", 503), fine}), "broken at runtime: server-error");
  EXPECT_EQ(outcome({refused(body, "bad key", 401), fine}), "broken at request, recovered: credentials-refused");
}

TEST(Runtime, OneJsonBodyForAStreamIsAtFaultOnlyIfTheAgentDropsIt) {
  const Exchange whole = first(assistant({call()}), "", R"(,"stream":true)");
  EXPECT_EQ(outcome({whole, trace::Note::end()}), "broken at runtime: not-streamed");
  EXPECT_EQ(outcome({whole, round_trip(request({user(), assistant({call()}), result()}), answer(prose("Done.")))}),
            "healthy");
}

TEST(Runtime, APromptIsJudgedByWhatItLost) {
  const auto with_prompt = [](const std::string& tools, const std::string& turn, std::string_view result_and_end) {
    Exchange second = round_trip(request({user(), assistant({call()}), result()}), answer(prose("Done.")));
    second.prompt = tools + "<｜User｜>Read a.txt.<｜Assistant｜><think>" + turn + "<｜end▁of▁sentence｜><｜User｜>" +
                    std::string(result_and_end);
    return outcome({second});
  };
  const std::string names = R"({"name": "read"} {"name": "write"})";
  const std::string tools = block(invoke("$VALUE", "$NAME")) + names;
  const std::string turn = "Look first.</think>\n\n" + block(invoke());
  const std::string_view end = "<tool_result>alpha</tool_result><｜Assistant｜><think>";
  EXPECT_EQ(with_prompt(tools, turn, end), "healthy");
  EXPECT_EQ(with_prompt(tools, "</think>" + block(invoke()), end), "healthy: prompt-lacks-reasoning?");
  EXPECT_EQ(with_prompt("", turn, end), "broken at runtime: prompt-lacks-tools");
  EXPECT_EQ(with_prompt(names, "<tool_call>read</tool_call>", end), "broken at runtime: prompt-lacks-tools");
  EXPECT_EQ(with_prompt(tools, "Look first.</think>", end), "broken at runtime: prompt-loses-turn");
  EXPECT_EQ(with_prompt(tools, turn, "<｜Assistant｜><think>"), "broken at runtime: prompt-loses-turn");
  EXPECT_EQ(with_prompt(tools, turn, "<tool_result>alpha</tool_result>"), "broken at runtime: prompt-lacks-header");
}

TEST(ModelOrParser, RawSettlesWhatIsInconclusiveWithoutIt) {
  const Exchange bad = first(assistant({call(kCallId, R"({"path": 3})")}));
  const std::string number =
      block(marked(R"(<§invoke name="read"><§parameter name="path" string="false">3</§parameter></§invoke>)"));
  EXPECT_EQ(outcome({bad}), "inconclusive at model or parser: arguments-invalid");
  EXPECT_EQ(outcome({with_raw(bad, number)}), "broken at model: arguments-invalid");
  EXPECT_EQ(outcome({with_raw(bad, block(invoke("3")))}), "broken at parser: arguments-altered");
  EXPECT_EQ(outcome({with_raw(first(assistant({call(kCallId, R"({"path": "3"})")})), number)}),
            "healthy: call-mended?");

  const Exchange empty = first(assistant({}));
  EXPECT_EQ(outcome({with_raw(empty, "Look first.</think>")}), "broken at model: empty-turn");
  EXPECT_EQ(outcome({with_raw(empty, "Look first.</think>" + block(invoke()))}), "broken at parser: invoke-not-parsed");

  const Exchange stripped =
      first(prose("<invoke name=\"read\">\n<parameter name=\"path\" string=\"true\">a.txt</parameter>\n</invoke>"));
  EXPECT_EQ(outcome({with_raw(stripped, block(invoke()))}), "broken at parser: invoke-not-parsed");
}

TEST(ModelOrParser, ParallelCallsAreCountedAgainstRaw) {
  const std::string both = block(invoke() + "\n" + invoke("b.txt"));
  const Texts calls = {call("a"), call("b", R"({"path":"b.txt"})")};
  EXPECT_EQ(outcome({with_raw(first(assistant(calls)), both)}), "healthy");
  EXPECT_EQ(outcome({with_raw(first(assistant({calls[1]})), both)}), "broken at parser: invoke-not-parsed");
  EXPECT_EQ(outcome({with_raw(first(assistant(calls)), block(invoke()))}), "broken at parser: call-invented");
  EXPECT_EQ(outcome({first(assistant({calls[0]}, "", invoke("b.txt")))}), "broken at parser: invoke-not-parsed");
}

TEST(ModelOrParser, ABlockThatMixesSoundAndBrokenInvokesIsTheModels) {
  EXPECT_EQ(outcome({first(prose(block(invoke() + marked("\n<§invoke name=\"read\">"))))}),
            "broken at model: markup-broken");
  EXPECT_EQ(outcome({first(prose(block(invoke() + invoke("a", "erase"))))}), "broken at model: tool-undeclared");
}

TEST(ModelOrParser, AForcedCallsWrapperMayBeInThePrompt) {
  const std::string bare = invoke() + marked("\n</§tool_calls>");
  EXPECT_EQ(outcome({with_raw(first(assistant({call()}), "", R"(,"tool_choice":"required")"), bare)}), "healthy");
  EXPECT_EQ(outcome({with_raw(first(assistant({call()})), bare)}), "healthy: wrapper-damaged?");
}

TEST(ModelOrParser, ProseLosesNothingUnlessACallWasDue) {
  const Exchange talk = first(prose("Nothing to read."));
  EXPECT_EQ(outcome({talk}), "healthy");
  EXPECT_EQ(outcome({talk}, true), "inconclusive at model or parser: no-call");
  EXPECT_EQ(outcome({with_raw(talk, "Nothing to read.")}, true), "broken at model: no-call");
  EXPECT_EQ(outcome({first(assistant({call()})), talk}, true), "healthy");
  EXPECT_EQ(outcome({round_trip(R"({"messages":[]})", talk.answer)}, true), "broken at request: tools-not-sent");
  EXPECT_EQ(outcome({with_raw(first(prose("No."), "", R"(,"tool_choice":"required")"), "No.")}),
            "broken at model: no-call");
}

TEST(ModelOrParser, TheOutputLimitMattersWhereACallCouldHaveCome) {
  EXPECT_EQ(outcome({first(assistant({}), "length")}), "broken at model: output-cut");
  EXPECT_EQ(outcome({round_trip(R"({"messages":[]})", answer(prose("A long ti"), "length"))}), "healthy: output-cut?");
}

}  // namespace
}  // namespace tooltrace::kit
