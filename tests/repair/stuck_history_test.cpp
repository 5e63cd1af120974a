#include "repair/stuck_history.hpp"

#include <gmock/gmock.h>

#include "json/outline.hpp"
#include "kit/chat.hpp"
#include "kit/history.hpp"
#include "kit/property.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "repair/result_pairing.hpp"
#include "servers/contract.hpp"

namespace tooltrace::repair {
namespace {

using namespace kit;

std::string freed(const std::string& body, Protocol protocol = Protocol::chat,
                  const Mends& mends = {.forms = true, .pairing = true}) {
  std::vector<trace::Repair> repairs;
  const auto mended = mend_stuck_history(body, protocol::read_request(protocol, body), mends, repairs);
  EXPECT_EQ(mended.has_value(), !repairs.empty()) << body;
  return mended.value_or(body);
}

TEST(StuckHistory, OnlyHalfCharactersAreReplaced) {
  const auto with = [](const std::string& text) {
    return R"({"messages":[{"role":"user","content":")" + text + "\"}]}";
  };
  EXPECT_EQ(freed(with(R"(a\ud83d b\uDE00\ud83d\ud83d\ude00)")), with(R"(a\ufffd b\ufffd\ufffd\ud83d\ude00)"));
  EXPECT_EQ(freed(with("a\xF0\x9F\x98")), with(R"(a\ufffd)"));
  for (const char* sound : {R"(\ud83d\ude00)", R"(\\ud83d)", "😀", R"(\ud7ff\ue000)"})
    EXPECT_EQ(freed(with(sound)), with(sound));
}

TEST(StuckHistory, ATurnWithCallsGetsContentOnlyOnRequest) {
  const std::string turn = R"({"role":"assistant","content":null,"tool_calls":[)" + call() + "]}";
  const std::string body = request({user(), turn, result()});
  EXPECT_EQ(freed(body), body);
  EXPECT_EQ(freed(body, Protocol::chat, {true, true}), request({user(), assistant({call()}, ""), result()}));
  EXPECT_EQ(freed(request({R"({"role":"assistant","tool_calls":[]})"})), request({assistant({}, "")}));
}

TEST(StuckHistory, ASplitTurnIsJoinedWithAllItsText) {
  EXPECT_EQ(freed(request({user(), assistant({call("a")}), say("assistant", "And."), assistant({call("b")}, ""),
                           result("a"), result("b")})),
            request({user(), assistant({call("a"), call("b")}, R"(,"reasoning_content":"Look first.")", "And."),
                     result("a"), result("b")}));
}

TEST(StuckHistory, WhatIsAddedSaysThatItIsNotTheToolsOrTheUsers) {
  EXPECT_EQ(freed(request({user(), assistant({call("a"), call("b")}), result("b"), user()})),
            request({user(), assistant({call("a"), call("b")}), result("b"), result("a", kMissingResult), user()}));
  EXPECT_THAT(freed(request({user(), result()})), testing::HasSubstr(R"(not the user's words.]\nalpha")"));
}

TEST(StuckHistory, AResultWhoseCallIsElsewhereStays) {
  const std::string output = R"({"type":"function_call_output","call_id":"a","output":"x"})";
  for (const std::string& body : {R"({"previous_response_id":"r","input":[)" + output + "]}",
                                  R"({"input":[{"type":"item_reference","id":"i"},)" + output + "]}"})
    EXPECT_EQ(freed(body, Protocol::responses), body);
}

std::vector<Step> any_steps(Choices& choices) {
  std::vector<Step> steps = {{Step::Kind::user, "Start."}};
  std::size_t calls = 0;
  for (std::size_t left = choices.below(12); left > 0; --left) {
    Step step{static_cast<Step::Kind>(choices.below(4))};
    if (choices.below(6) != 1) step.text = "text" + std::to_string(left) + (choices.below(6) == 1 ? R"(;\ud83d)" : ";");
    if (step.kind == Step::Kind::call) step.text.reset();
    step.id = "c" + std::to_string(step.kind == Step::Kind::call ? ++calls : calls - std::min(calls, choices.below(3)));
    steps.push_back(std::move(step));
  }
  return steps;
}

TEST(StuckHistory, HostedDeepSeekAcceptsEveryMendedHistoryAndNoTextIsLost) {
  for_all(3000, [](Choices& choices) {
    const Protocol protocol = kProtocols.at(choices.below(3));
    const std::vector<Step> steps = any_steps(choices);
    const std::string body = write_history(
        protocol, steps, "deepseek-v4-pro",
        protocol == Protocol::responses ? R"(,"reasoning":{"effort":"none"})" : R"(,"thinking":{"type":"disabled"})");
    const std::string mended = freed(body, protocol);
    const json::Document document(mended);
    if (const auto objection =
            servers::hosted_objection(protocol::read_request(protocol, mended), document.root(), false))
      return *objection + " for " + mended + " from " + body;
    const auto is_kept = [&](const Step& step) {
      return (!step.text || contains(mended, step.text->substr(0, step.text->find('\\')))) &&
             (step.kind != Step::Kind::call || contains(mended, '"' + step.id + '"'));
    };
    const bool holds =
        json::is_portable(mended) && std::ranges::all_of(steps, is_kept) && freed(mended, protocol) == mended;
    return holds ? "" : mended + " from " + body;
  });
}

}  // namespace
}  // namespace tooltrace::repair
