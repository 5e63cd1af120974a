#include "agents/event_reader.hpp"

#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

std::vector<trace::Note> notes_of(const Texts& lines) {
  agents::EventReader reader;
  for (const std::string& line : lines) {
    const json::Document document(line);
    reader.take(document.root());
  }
  return reader.notes();
}

std::string outcome_with(std::vector<trace::Line> lines, const Texts& events) {
  for (const trace::Note& note : notes_of(events)) lines.emplace_back(note);
  return outcome(lines);
}

std::string started(const std::string& id, const std::string& path = "a.txt") {
  return R"({"type":"tool_execution_start","toolCallId":")" + id + R"(","toolName":"read","args":{"path":")" + path +
         "\"}}";
}

std::string ended(const std::string& id, const std::string& more = "") {
  return R"({"type":"tool_execution_end","toolCallId":")" + id + R"(","result":{"content":[{"text":"No."}]})" + more +
         "}";
}

std::vector<trace::Line> two_turns_with_one_id() {
  const std::string turn = assistant({call("call_0")});
  return {
      round_trip(request({user()}), answer(turn)), round_trip(request({user(), turn, result("call_0")}), answer(turn)),
      round_trip(request({user(), turn, result("call_0"), turn, result("call_0")}), answer(assistant({}, "", "Ok.")))};
}

TEST(AgentEvents, AReusedIdIsMatchedInOrderAndAnotherSessionsCallIsNot) {
  const std::string id = "call_0";
  EXPECT_EQ(outcome_with(two_turns_with_one_id(),
                         {started(id, "elsewhere"), ended(id), started(id), ended(id), started(id), ended(id)}),
            outcome(two_turns_with_one_id()));
  std::vector<trace::Line> lines = two_turns_with_one_id();
  for (const auto& note :
       notes_of({started(id), ended(id), started(id), ended(id, R"(,"isError":true,"executed":false)")}))
    lines.emplace_back(note);
  const diagnosis::Verdict verdict = diagnose(lines);
  const auto denial =
      std::ranges::find(verdict.findings, diagnosis::Code::permission_denied, &diagnosis::Finding::code);
  ASSERT_NE(denial, verdict.findings.end());
  EXPECT_EQ(denial->exchange, 2);
}

TEST(AgentEvents, ShowAnAlteredCallASecondDispatchAndAStop) {
  const std::vector<trace::Line> trace = {round_trip(request({user()}), answer(assistant({call()})))};
  const std::string id(kCallId);
  EXPECT_EQ(outcome_with(trace, {started(id, "b.txt")}), "broken at harness: call-altered");
  EXPECT_EQ(outcome_with(trace, {started(id), ended(id), ended(id)}), "broken at harness: dispatched-twice");
  EXPECT_EQ(outcome_with(trace, {R"({"type":"agent_end"})"}), "broken at harness: call-dropped");
}

TEST(AgentEvents, ACommandWithoutACallIdIsFoundByItsText) {
  const std::string turn = assistant({call(kCallId, R"({"path": "echo 'a b'"})")});
  const std::vector<trace::Line> trace = {
      round_trip(request({user()}), answer(turn)),
      round_trip(request({user(), turn, user("Go on.")}), answer(assistant({}, "", "Ok.")))};
  EXPECT_THAT(outcome(trace), testing::StartsWith("inconclusive"));
  EXPECT_EQ(outcome_with(trace, {R"({"type":"item.completed","item":{"type":"command_execution",)"
                                 R"("command":"/bin/bash -lc \"echo 'a b'\"","exit_code":0}})"}),
            "broken at history, recovered: result-missing");
}

TEST(AgentEvents, EachCapturedAgentsOwnFileAgreesWithItsTrace) {
  const fs::path folder = shared_dir() / "captures";
  if (!fs::exists(folder)) GTEST_SKIP() << folder << " is absent";
  int files = 0;
  for (const fs::path& trace : traces_in(folder)) {
    const fs::path events = fs::path(trace).replace_extension(".events.jsonl");
    if (!fs::exists(events)) continue;
    ++files;
    const Finished alone = run({"diagnose", "--json", trace});
    const Finished both = run({"diagnose", "--json", events, trace});
    const auto head = [](const std::string& verdict) { return verdict.substr(0, verdict.find(",\"candidates")); };
    EXPECT_EQ(head(both.out).substr(0, 40), head(alone.out).substr(0, 40)) << trace;
    EXPECT_EQ(both.err, "") << trace;
    const std::string name = trace.stem();
    EXPECT_EQ(contains(both.out, "permission-denied"), contains(name, "denied") || contains(name, "permission"))
        << name;
    if (!name.ends_with("-ok")) continue;
    Texts lines;
    const std::string text = read_file(events);
    for (const std::string_view line : split(text, '\n')) lines.emplace_back(line);
    EXPECT_EQ(std::ranges::count_if(notes_of(lines),
                                    [](const trace::Note& note) { return note.member("event") == "dispatched"; }),
              2)
        << name;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace tooltrace::kit
