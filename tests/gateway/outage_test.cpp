// The store fails, or the gateway does.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <csignal>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "kit/chat.hpp"
#include "kit/postgres.hpp"
#include "kit/wire.hpp"
#include "store/store.hpp"
#include "support/crypto.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

bool relays(const Served& gateway, const std::string& words = "hello") {
  const HttpMessage reply =
      ask(gateway.url(), http_post(kChatPath, request({user(words), assistant({call()}), result()})));
  return reply.whole && reply.status() == 200;
}

void limit_files(const Served& gateway, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  ASSERT_EQ(prlimit(gateway.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
}

class Outage : public OnBothDatabases {};
INSTANTIATE_TEST_SUITE_P(, Outage, both_databases(), database_name);

TEST_P(Outage, EveryExchangeWhoseEndAClientGotSurvivesAHundredKills) {
  const FakeServer server([](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    peer.send_chunk(chunk(R"({"content":"Done."})", "stop") + std::string(kDone));
    peer.send(kLastChunk);
  });
  std::atomic<int> next = 0;
  std::mutex mutex;
  std::set<std::string> received;
  for (int round = 1; round <= 100; ++round) {
    Served gateway(server.url(), {}, {}, location());
    const int last = next + 10 + (round % 23);
    std::vector<std::jthread> clients(4);
    for (std::jthread& client : clients) {
      client = std::jthread([&, peer = std::make_unique<Peer>(gateway.url())] {
        for (;;) {
          const std::string body = request({user(std::to_string(++next))});
          peer->send(http_post(kChatPath, body));
          if (!peer->read_message().body.ends_with(kDone)) return;
          const std::scoped_lock lock(mutex);
          received.insert(body);
        }
      });
    }
    ASSERT_TRUE(eventually([&] { return next > last; }));
    gateway.stop(SIGKILL);
  }
  std::set<std::string> recorded;
  for (const trace::Exchange& each : Served(server.url(), {}, {}, location()).exchanges())
    recorded.insert(each.request);
  EXPECT_TRUE(std::ranges::includes(recorded, received));
  EXPECT_GT(received.size(), 1000);
}

TEST_P(Outage, ALockedStoreDelaysTheRecordButNotTheTraffic) {
  const FakeServer server(http_answer(answer(say("assistant", "Done."))));
  Served gateway(server.url(), {"--fix"}, {}, location());
  store::Store other(location(), store::Store::IfMissing::fail);
  {
    const store::Transaction lock(other.database(), store::Access::write);
    other.catch_up();
    for (int count = 0; count < 10; ++count) EXPECT_TRUE(relays(gateway));
    gateway.await_log("exchanges wait in memory");
    // By then the recorder is trying again with the first ten, so the rest are left for a second commit.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    for (int count = 0; count < 10; ++count) EXPECT_TRUE(relays(gateway));
    EXPECT_EQ(gateway.metric("store_up"), 0);
  }
  gateway.await_log("recording has resumed: 20 exchanges recorded late, and 0 not at all");
  EXPECT_EQ(gateway.exchanges(20).size(), 20);
  EXPECT_EQ(gateway.metric("recorded_late_total"), 20);
}

TEST(DiskOutage, WhatCannotBeWrittenIsCountedAndRecordingResumes) {
  const FakeServer server(http_answer(answer(say("assistant", "Done."))));
  Served gateway(server.url());
  limit_files(gateway, 100'000);
  for (int count = 0; count < 30; ++count) EXPECT_TRUE(relays(gateway, random_token(200'000)));
  EXPECT_TRUE(eventually([&] { return gateway.metric("unrecorded_total") == 30; }));
  limit_files(gateway, RLIM_INFINITY);
  EXPECT_TRUE(relays(gateway, "afterwards"));
  const std::string log = gateway.await_log("and 30 not at all");
  EXPECT_EQ(log.find("NOT RECORDED"), log.rfind("NOT RECORDED"));
  EXPECT_THAT(log, HasSubstr("NOT RECORDED"));
  EXPECT_THAT(gateway.exchanges().back().request, HasSubstr("afterwards"));
}

TEST(DiskOutage, ALostExchangeChangesNoOtherAndTakesNoEnvironmentWithIt) {
  std::promise<void> may_end;
  const FakeServer server([&](Peer& peer, const HttpMessage& asked) {
    if (!contains(asked.body, "lost")) {
      peer.send(http_answer(answer(say("assistant", "Done."))));
      return;
    }
    peer.send(kStreamHead);
    peer.send_chunk(chunk(R"({"content":"Lost."})", "stop") + std::string(kDone));
    may_end.get_future().wait();
    peer.send_chunk(": more\n\n");
    peer.send(kLastChunk);
  });
  Served gateway(server.url(), {"--server", "vllm"});
  limit_files(gateway, 100'000);
  Peer client(gateway.url());
  client.send(http_post(kChatPath, request({user("lost " + random_token(400'000))})));
  client.read_through(kDone);
  EXPECT_EQ(gateway.metric("unrecorded_total"), 1);
  limit_files(gateway, RLIM_INFINITY);
  EXPECT_TRUE(relays(gateway));
  gateway.await_log("recording has resumed");
  may_end.set_value();
  client.read_through(kLastChunk);
  EXPECT_EQ(gateway.stop(SIGTERM).status, 0);
  const std::vector<trace::Line> lines = gateway.lines();
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(std::get<trace::Note>(lines[0]).member("server"), "vllm");
  EXPECT_THAT(std::get<trace::Exchange>(lines[1]).answer, HasSubstr("Done."));
}

TEST(PostgresOutage, ARestartOrAHangLosesNoTrafficAndRecordingResumes) {
  const Postgres postgres;
  FakeServer server(http_answer(answer(assistant({call()}))));
  Served gateway(server.url(), {"--fix", "--threads", "1"}, {}, postgres.url());
  ask(gateway.url(), http_post(kChatPath, request({user()})));
  postgres.stop();
  for (int count = 0; count < 20; ++count) EXPECT_TRUE(relays(gateway));
  EXPECT_THAT(ask(gateway.url(), "GET /_tooltrace/ready HTTP/1.1\r\n\r\n").body,
              HasSubstr(R"("ready","recording":false)"));
  postgres.start();
  gateway.await_log("recording has resumed: 20 exchanges recorded late");
  for (int count = 0; count < 4; ++count) {
    const std::string opening = user("Task " + std::to_string(count));
    ask(gateway.url(), http_post(kChatPath, request({opening})));
    ask(gateway.url(), http_post(kChatPath, request({opening, assistant({call()}, ""), result()})));
    EXPECT_THAT(server.requests().back().body, HasSubstr("Look first."));
  }

  postgres.signal_sessions("STOP");
  for (int count = 0; count < 2; ++count) EXPECT_TRUE(relays(gateway));
  postgres.signal_sessions("CONT");
  EXPECT_TRUE(eventually([&] { return gateway.metric("recorded_total") == 31; }));
}

TEST(PostgresOutage, ASilentServerDoesNotKeepAPruningGatewayFromStopping) {
  const Postgres postgres;
  const FakeServer server(http_answer(answer(say("assistant", "Done."))));
  Served gateway(server.url(), {"--keep", "1s"}, {}, postgres.url());
  relays(gateway);
  EXPECT_TRUE(eventually([&] { return gateway.metric("pruned_conversations_total") == 1; }));
  postgres.signal_sessions("STOP");
  relays(gateway);
  const Finished stopped = gateway.stop(SIGTERM);
  postgres.signal_sessions("CONT");
  EXPECT_EQ(stopped.status, 0);
  EXPECT_THAT(stopped.err, HasSubstr("NOT RECORDED: 1 exchange"));
}

}  // namespace
}  // namespace tooltrace::kit
