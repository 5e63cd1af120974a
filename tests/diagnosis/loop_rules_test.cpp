// The rules that need more than one line of the trace: harness, history, linking and the verdict.
#include <gmock/gmock.h>

#include "diagnosis/diagnoser.hpp"
#include "kit/chat.hpp"
#include "report/verdict.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using trace::Exchange;
using trace::Line;
using trace::Note;

constexpr std::string_view kPassBack = "The `reasoning_content` in the thinking mode must be passed back to the API.";

Exchange opening(const std::string& turn = assistant({call()})) { return round_trip(request({user()}), answer(turn)); }
Exchange closing(const Texts& messages) { return round_trip(request(messages), answer(assistant({}, "", "Done."))); }
Exchange sound_sequel() { return closing({user(), assistant({call()}), result()}); }

TEST(Harness, ASoundCallIsDroppedOnlyIfTheAgentStoppedWithoutRunningIt) {
  EXPECT_EQ(outcome({opening()}), "healthy");
  EXPECT_EQ(outcome({opening(), Note::end()}), "broken at harness: call-dropped");
  EXPECT_EQ(outcome({opening(), event("dispatched"), Note::end()}), "healthy: result-not-sent?");
  EXPECT_EQ(outcome({opening(), Note::end(), sound_sequel()}), "healthy");
}

TEST(Harness, RefusalsAreReadFromEventsOrFromTheResult) {
  const auto with_result = [](std::string_view text) {
    return closing({user(), assistant({call()}), result(kCallId, text)});
  };
  EXPECT_EQ(outcome({opening(), with_result("Validation failed for tool \"read\":")}),
            "broken at harness, recovered: call-refused");
  EXPECT_EQ(outcome({opening(), event("dispatched"), with_result("Validation failed for tool \"read\":")}), "healthy");
  EXPECT_EQ(outcome({opening(), with_result("Error: no such file")}), "healthy");
  EXPECT_THAT(diagnose({opening(), event("permission_denied")}).cause()->summary, HasSubstr("may have been meant"));
}

TEST(Harness, AnUndeclaredToolIsFineIfTheAgentRanIt) {
  const std::string turn = assistant({call(kCallId, "{}", "deferred")});
  EXPECT_EQ(outcome({opening(turn), closing({user(), turn, result(kCallId, "No active jobs.")})}),
            "healthy: tool-undeclared?");
  EXPECT_EQ(outcome({opening(turn), closing({user(), turn, result(kCallId, "deferred is not a valid tool")})}),
            "broken at model, recovered: tool-undeclared");
}

TEST(Harness, TidyingArgumentsIsNoAlteration) {
  const auto dispatched = [](std::string_view arguments) {
    return event("dispatched", kCallId, ",\"arguments\":" + std::string(arguments));
  };
  EXPECT_EQ(outcome({opening(), dispatched(R"({"path":"a.txt","limit":2000})"), sound_sequel()}), "healthy");
  EXPECT_EQ(outcome({opening(), dispatched(R"({"path":"a"})"), sound_sequel()}),
            "broken at harness, recovered: call-altered");
}

TEST(Harness, EventsMayComeBeforeTheirAnswerIsOverAndIdsMayRepeat) {
  const std::string one = assistant({call("call_0")});
  const std::string two = assistant({call("call_0", R"({"path":"b.txt"})")});
  const auto ran = [](std::vector<Line>& lines, std::string_view path) {
    for (const char* kind : {"received", "dispatched", "result"})
      lines.emplace_back(event(kind, "call_0", R"(,"arguments":{"path":")" + std::string(path) + "\"}"));
  };
  std::vector<Line> lines;
  ran(lines, "a.txt");
  lines.emplace_back(opening(one));
  ran(lines, "b.txt");
  lines.emplace_back(round_trip(request({user(), one, result("call_0")}), answer(two)));
  lines.emplace_back(closing({user(), one, result("call_0"), two, result("call_0")}));
  EXPECT_EQ(outcome(lines), "healthy: id-reissued?");
}

TEST(HarnessOrHistory, AMissingResultGoesByWhatTheEventsShow) {
  const Exchange without = closing({user(), assistant({call()}), user("Here: alpha")});
  EXPECT_EQ(outcome({opening(), without}), "inconclusive at harness or history, recovered: result-missing");
  EXPECT_EQ(outcome({opening(), event("dispatched"), without}), "broken at history, recovered: result-missing");
  EXPECT_EQ(outcome({opening(), event("dispatched"), event("result", kCallId, R"(,"detail":"alpha")"), without}),
            "broken at history, recovered: result-as-user");
  EXPECT_EQ(outcome({opening(), event("dispatched"), closing({user(), user("Go on.")})}),
            "broken at history, recovered: result-missing");
  EXPECT_EQ(outcome({opening(), closing({user(), assistant({call()}), result("other")})}),
            "broken at history, recovered: result-without-call");
  EXPECT_EQ(outcome({opening(), closing({user(), result()})}), "broken at history, recovered: result-without-call");
}

TEST(History, TheCausesOfTheReasoning400AreToldApart) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "has no reasoning"},
      {R"(,"reasoning_content":null)", "has null"},
      {R"(,"reasoning_content":"")", "has empty reasoning"},
      {R"(,"reasoning":"Look first.")", "under a name"},
      {R"(,"reasoning_content":".")", "other reasoning"},
  };
  for (const auto& [member, words] : cases) {
    const auto verdict =
        diagnose({opening(), refused(request({user(), assistant({call()}, member), result()}), kPassBack)});
    EXPECT_EQ(verdict.headline(), "broken at history");
    EXPECT_THAT(verdict.cause()->summary, HasSubstr(words));
  }
  EXPECT_EQ(outcome({opening(), refused(sound_sequel().request, kPassBack)}),
            "broken at runtime: sound-request-refused");
}

TEST(History, WhatTheServerAcceptsOfReasoningIsAWarning) {
  const auto replayed = [](std::string_view member) {
    return outcome({opening(), closing({user(), assistant({call()}, member), result()})});
  };
  EXPECT_EQ(replayed(R"(,"reasoning_content":" Look first.\n")"), "healthy");
  EXPECT_EQ(replayed(R"(,"reasoning_content":"first.")"), "healthy: reasoning-dropped?");
  EXPECT_EQ(replayed(R"(,"reasoning":"Look first.")"), "healthy: reasoning-renamed?");
  EXPECT_EQ(replayed(R"(,"reasoning":"Look first.","reasoning_content":"Look first.")"), "healthy: reasoning-renamed?");
}

TEST(History, AnUnknownRefusalIsPlacedByWhatTheRequestShows) {
  const auto after = [](const std::string& body, int status = 400) {
    return outcome({opening(), refused(body, "Bad request", status)});
  };
  const std::string broken = request({user(), assistant({call(kCallId, "{\"path")}), result()});
  EXPECT_EQ(after(sound_sequel().request), "broken at runtime: sound-request-refused");
  EXPECT_EQ(after(request({user(), assistant({call()}), result()}, R"(,"top_k":3)")),
            "broken at request: request-refused");
  EXPECT_EQ(after(request({user(), assistant({call()}, ""), result()})), "broken at history: history-refused");
  EXPECT_EQ(after(broken, 500), "broken at history: replay-altered history-refused");
  EXPECT_EQ(after(sound_sequel().request, 500), "broken at runtime: server-error");
}

TEST(History, ABodyThatDoesNotDeserialiseIsPlacedByItsPath) {
  const auto at = [](std::string_view path) {
    return outcome(
        {opening(), refused(sound_sequel().request,
                            "Failed to deserialize the JSON body into the target type: " + std::string(path))});
  };
  EXPECT_EQ(at("messages[0].role: unknown variant"), "broken at request: body-malformed");
  EXPECT_EQ(at("messages[2].content: invalid type"), "broken at history: history-refused");
}

TEST(History, AnEmptyContentThatChangesShapeIsShownBesideARefusal) {
  const std::string nulled =
      R"({"role":"assistant","content":null,"reasoning_content":"Look first.","tool_calls":[)" + call() + "]}";
  EXPECT_EQ(outcome({opening(), closing({user(), nulled, result()})}), "healthy");
  const auto verdict = diagnose({opening(), refused(request({user(), nulled, result()}), "content must not be null")});
  EXPECT_THAT(report::verdict_json(verdict), HasSubstr(R"(returned content: \"\"\nreplayed content: null)"));
}

TEST(History, CompactionAndSplitTurnsAreFineIfTheServerAcceptsThem) {
  const Texts calls = {call("a"), call("b", R"({"path":"b.txt"})")};
  EXPECT_EQ(outcome({opening(), closing({user("Summary."), assistant({call()}), result()}), Note::end()}),
            "healthy: history-rewritten? cache-missed?");
  EXPECT_EQ(
      outcome({opening(assistant(calls)),
               closing({user(), assistant({calls[0]}), result("a"), assistant({calls[1]}), result("b")}), Note::end()}),
      "healthy");
  EXPECT_EQ(outcome({opening(), closing({user(), assistant({call()}), say("system", "Note."), result()})}),
            "healthy: result-misplaced?");
}

TEST(History, AStoredAnswerCountsIfTheServerConfirmsIt) {
  const auto on_responses = [](std::string body, std::string reply) {
    Exchange each = round_trip(std::move(body), std::move(reply));
    each.url = "http://h/v1/responses";
    return each;
  };
  const Exchange asked = on_responses(
      R"({"input":"Read.","tools":[{"type":"function","name":"read"}]})",
      R"({"status":"completed","output":[{"type":"function_call","call_id":"c","name":"read","arguments":"{}"}]})");
  const std::string next =
      R"({"previous_response_id":"r1","input":[{"type":"function_call_output","call_id":"c","output":"alpha"}]})";
  const std::string done =
      R"("status":"completed","output":[{"type":"message","role":"assistant","content":"Done."}]})";
  EXPECT_EQ(outcome({asked, on_responses(next, "{" + done), Note::end()}), "broken at history: history-not-sent");
  EXPECT_EQ(outcome({asked, on_responses(next, R"({"previous_response_id":"r1",)" + done), Note::end()}), "healthy");
}

TEST(Model, OneCallFiveTimesWithOneResultIsALoop) {
  const auto loop = [](int times, bool result_changes) {
    std::vector<Line> lines;
    Texts history = {user()};
    for (int index = 0; index < times; ++index) {
      const std::string id = "call_" + std::to_string(index);
      lines.emplace_back(round_trip(request(history), answer(assistant({call(id)}))));
      history.insert(history.end(), {assistant({call(id)}), result(id, result_changes ? id : "same")});
    }
    lines.emplace_back(closing(history));
    return diagnose(lines).boundary();
  };
  EXPECT_EQ(loop(4, false), std::nullopt);
  EXPECT_EQ(loop(5, false), diagnosis::Boundary::model);
  EXPECT_EQ(loop(7, true), std::nullopt);
}

TEST(Linking, ManyConversationsWithOneIdAndOneCallStayApart) {
  std::vector<Line> lines;
  lines.reserve(201);
  const auto start = [](int index) { return Texts{say("system", "Agent " + std::to_string(index)), user()}; };
  const auto turn = [](int index) {
    return assistant({call("call_0")}, R"(,"reasoning_content":")" + std::to_string(index) + "\"");
  };
  for (int index = 0; index < 100; ++index) lines.emplace_back(round_trip(request(start(index)), answer(turn(index))));
  for (int index = 0; index < 100; ++index)
    lines.emplace_back(closing({start(index)[0], user(), turn(index), result("call_0")}));
  lines.emplace_back(Note::end());
  EXPECT_EQ(outcome(lines), "healthy");
  EXPECT_EQ(diagnose(lines).conversations, 100);
}

TEST(Linking, ASideRequestDoesNotLoseTheCallThatItPassesOver) {
  EXPECT_EQ(outcome({opening(), closing({user(), user("Suggest a title.")}), sound_sequel(), Note::end()}), "healthy");
}

TEST(Verdict, NamesTheFirstLossFromWhichTheLoopDidNotRecover) {
  const std::string leak = assistant({}, "", block(invoke()));
  const Texts again = {user(), leak, user("Use the tool.")};
  std::vector<Line> lines = {opening(leak), round_trip(request(again), answer(assistant({call()})))};
  EXPECT_EQ(outcome(lines), "broken at parser, recovered: invoke-not-parsed");
  lines.emplace_back(refused(request({again[0], again[1], again[2], assistant({call()}, ""), result()}), kPassBack));
  EXPECT_EQ(outcome(lines), "broken at history: invoke-not-parsed reasoning-missing");
}

TEST(Live, EachFindingIsToldOnceAsSoonAsItIsKnown) {
  std::vector<std::string_view> told;
  diagnosis::Diagnoser live(
      {.most_turns = 2, .on_finding = [&](const auto& finding) { told.push_back(describe(finding.code).code); }});
  for (int index = 0; index < 5; ++index) live.add(Line(closing({user(std::to_string(index))})));
  live.add(Line(opening()));
  live.add(event("permission_denied"));
  EXPECT_THAT(told, testing::ElementsAre("permission-denied"));
  live.add(Line(closing({user(), assistant({call()}, ""), result()})));
  live.add(Note::end());
  EXPECT_THAT(told, testing::ElementsAre("permission-denied", "reasoning-dropped"));
}

TEST(HarnessOrHistory, ARequestThatASessionSendsAgainLosesOnlyACallThatRan) {
  Exchange first = round_trip(request({user()}), answer(assistant({call()})));
  Exchange again = round_trip(request({user()}), answer(assistant({call("call_other")})));
  EXPECT_EQ(outcome({first, event("dispatched"), again}), "healthy");
  first.request_headers = again.request_headers = {{"x-session-id", "one"}};
  EXPECT_EQ(diagnose({first, again}).health, diagnosis::Health::healthy);
  EXPECT_EQ(diagnose({first, event("dispatched"), again}).findings.at(0).code, diagnosis::Code::result_missing);
}

}  // namespace
}  // namespace tooltrace::kit
