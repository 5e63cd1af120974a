#include <gmock/gmock.h>

#include <csignal>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

int post_events(const Served& gateway, std::string_view body) {
  return ask(gateway.url(), http_post("/_tooltrace/events", body)).status();
}
void send(const Served& gateway, const Texts& messages) {
  EXPECT_TRUE(ask(gateway.url(), http_post(kChatPath, request(messages))).whole);
}

TEST(Recording, AnExchangeUnderWayIsRecordedWhenTheGatewayStops) {
  const FakeServer server(std::string(kStreamHead) + "5\r\nbegun\r\n");
  Served gateway(server.url());
  Peer client(gateway.url());
  client.send(http_post(kChatPath, "{}"));
  client.read_through("begun");
  const Finished stopped = gateway.stop(SIGINT);
  ASSERT_EQ(stopped.status, 0) << stopped.err;
  EXPECT_EQ(gateway.exchanges()[0].answer, "begun");
}

TEST(Recording, LogsEachExchangeAndAFindingAsSoonAsItIsKnown) {
  const FakeServer server(http_answer(answer(assistant({call(kCallId, "{}", "evil\\u001b[2J")}))));
  Served gateway(server.url());
  send(gateway, {user()});
  const std::string log = gateway.await_log("[tool-undeclared]");
  EXPECT_THAT(log, testing::ContainsRegex("conversation 1: POST /v1/chat/completions 200 [0-9]+ ms, calls evil"));
  EXPECT_THAT(log, testing::Not(HasSubstr("\x1b")));
}

TEST(Events, ReachTheConversationOfTheirCall) {
  const FakeServer server([](Peer& peer, const HttpMessage& asked) {
    peer.send(
        http_answer(answer(assistant({call(asked.body.find("other") == std::string::npos ? kCallId : "early")}))));
  });
  Served gateway(server.url());
  EXPECT_EQ(post_events(gateway, R"({"type":"environment","server":"vllm"})"), 200);
  send(gateway, {user()});
  EXPECT_EQ(post_events(gateway, event("dispatched", "early").json), 200);
  send(gateway, {user("other")});
  EXPECT_EQ(post_events(gateway, "[" + event("permission_denied").json + "]\n" + R"({"type":"end"})"), 200);
  gateway.await_log("[permission-denied]");
  EXPECT_THAT(run({"diagnose", "2", "--store", gateway.store()}).out,
              testing::AllOf(HasSubstr("broken at harness"), HasSubstr("vllm")));
  EXPECT_THAT(run({"diagnose", "--store", gateway.store()}).out,
              testing::AllOf(testing::StartsWith("healthy"), HasSubstr("result-not-sent")));
}

TEST(Events, AMessageListJoinsItsRequestWhetherItComesBeforeOrAfter) {
  const FakeServer server(http_answer(answer(say("assistant", "Done."))));
  const Served gateway(server.url());
  const auto list = [](std::string_view text) { return "[" + user(text) + "]"; };
  EXPECT_EQ(post_events(gateway, R"({"messages_before_serialization":)" + list("before") + "}"), 200);
  send(gateway, {user("unrelated")});
  send(gateway, {user("before")});
  send(gateway, {user("after")});
  EXPECT_EQ(post_events(gateway, R"({"messages_before_serialization":)" + list("after") + "}"), 200);
  const std::vector<trace::Exchange> recorded = gateway.exchanges(3);
  EXPECT_EQ(recorded[0].messages_before_serialization, std::nullopt);
  EXPECT_EQ(recorded[1].messages_before_serialization, list("before"));
  EXPECT_EQ(recorded[2].messages_before_serialization, list("after"));
}

TEST(Events, ABadLineRefusesTheWholePost) {
  FakeServer server(http_answer("{}"));
  const Served gateway(server.url());
  for (const char* bad :
       {"{", R"({"type":"typo"})", R"({"url":"u"})", R"({"type":"client_event","event":"ran"})", "3"}) {
    EXPECT_EQ(post_events(gateway, trace::Note::end().json + "\n" + bad), 400) << bad;
  }
  EXPECT_TRUE(gateway.lines().empty());
  EXPECT_TRUE(server.requests().empty());
}

}  // namespace
}  // namespace tooltrace::kit
