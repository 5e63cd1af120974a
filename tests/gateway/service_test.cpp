#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <csignal>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "kit/chat.hpp"
#include "kit/postgres.hpp"
#include "kit/simulated.hpp"
#include "kit/wire.hpp"
#include "store/store.hpp"
#include "support/crypto.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kToken = "the-gateways-own-token";

std::string get(std::string_view name, std::string_view more_headers = "") {
  return fmt::format("GET /_tooltrace/{} HTTP/1.1\r\n{}\r\n", name, more_headers);
}

TEST(Service, CountsRequestsFindingsRepairsAndMisses) {
  const FakeServer server(http_answer(answer(assistant({}, "", block(invoke())))));
  Served gateway(server.url(), {"--fix", "--server", "deepseek", "--json"});
  ask(gateway.url(), http_post(kChatPath, request({user(), assistant({call()}, ""), result()})));
  ask(gateway.url(), http_post(kChatPath, request({user(), assistant({call()}, R"(,"reasoning":"mine")"), result()})));
  ask(gateway.url(), http_post("/some\"path", "{}"));
  ask(gateway.url(), http_post("/../x", "{}"));
  for (const auto& [series, count] :
       {std::pair(R"(requests_total{protocol="chat",outcome="2xx"})", 2),
        {R"(requests_total{protocol="other",outcome="2xx"})", 1},
        {R"(findings_total{boundary="parser",code="invoke-not-parsed",severity="error"})", 2},
        {R"(repairs_total{kind="reasoning_converted"})", 1},
        {"reasoning_misses_total", 1},
        {R"(refusals_total{status="400"})", 1},
        {R"(first_byte_seconds_bucket{le="+Inf"})", 2},
        {"recorded_total", 3},
        {"open_requests", 0}}) {
    EXPECT_EQ(gateway.metric(series), count) << series;
  }
  std::set<std::string> events;
  const std::string log = gateway.stop(SIGTERM).err;
  for (const std::string_view line : split(trim(log), '\n'))
    events.insert(nlohmann::json::parse(line).value("event", "other"));
  EXPECT_THAT(events, testing::ElementsAre("exchange", "finding", "other"));
}

TEST(Service, SigtermLetsAnOpenStreamEndAndTakesNoNewRequest) {
  std::promise<void> go_on;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    peer.send_chunk(chunk(R"({"content":"Begun"})"));
    go_on.get_future().wait();
    peer.send_chunk(chunk(R"({"content":" and done."})", "stop") + std::string(kDone));
    peer.send(kLastChunk);
  });
  Served gateway(server.url());
  Peer idle(gateway.url());
  Peer client(gateway.url());
  client.send(http_post(kChatPath, request({user()})));
  client.read_through("Begun");
  kill(gateway.pid(), SIGTERM);
  gateway.await_log("waiting for 1 open request");
  EXPECT_NE(run_shell("curl --noproxy '*' -s " + gateway.url() + "/_tooltrace/ready").status, 0);
  EXPECT_TRUE(idle.sees_close());
  go_on.set_value();
  EXPECT_THAT(client.read_through(kLastChunk), HasSubstr(std::string(kDone)));
  EXPECT_EQ(gateway.stop(0).status, 0);
  EXPECT_EQ(gateway.exchanges()[0].ended, trace::Ended::complete);
}

TEST(Service, AnExperimentLeavesTheRecordedConversationAlone) {
  const Simulated hosted("deepseek");
  const Served gateway(hosted.url());
  const std::string first = ask(gateway.url(), http_post(kChatPath, request({user()}))).body;
  const nlohmann::json made = nlohmann::json::parse(first)["choices"][0]["message"]["tool_calls"][0];
  ask(gateway.url(),
      http_post(kChatPath, request({user(), assistant({made.dump()}, ""), result(made["id"].get<std::string>())})));
  const std::string before = run({"diagnose", "--store", gateway.store()}).out;
  EXPECT_EQ(run({"replay", "--fix", "--store", gateway.store()}).status, 0);
  EXPECT_EQ(run({"diagnose", "--store", gateway.store()}).out, before);
}

TEST(Service, TheDrainHasADeadline) {
  const FakeServer server(std::string(kStreamHead) + "5\r\nbegun\r\n");
  Served gateway(server.url(), {"--drain-timeout", "0"});
  Peer client(gateway.url());
  client.send(http_post(kChatPath, "{}"));
  client.read_through("begun");
  EXPECT_EQ(gateway.stop(SIGTERM).status, 0);
  EXPECT_EQ(gateway.exchanges()[0].answer, "begun");
}

TEST(Service, BeyondLoopbackItNeedsATokenOrTheUpstreamsCheck) {
  const TempDir folder;
  const Arguments open = {"serve",     "--upstream", "http://127.0.0.1:1", "--listen",
                          "0.0.0.0:0", "--store",    folder / "store.db"};
  const auto with = [&open](const Arguments& flags) {
    Arguments all = open;
    all.insert(all.end(), flags.begin(), flags.end());
    return all;
  };
  expect_refusal(open, "TOOLTRACE_TOKEN");
  expect_refusal(with({"--upstream-checks-keys", "--api-key-env", "KEY"}), "spend the upstream's key",
                 {"KEY=sk-upstream"});
  expect_refusal(with({"--token-env", "UNSET"}), "not set");
  Child(with({"--upstream-checks-keys"})).await_log("listening");
  Child(open, {fmt::format("TOOLTRACE_TOKEN={}", kToken)}).await_log("listening");
}

TEST(Service, OnlyACallerWithTheTokenIsServedAndTheTokenGoesNoFurther) {
  FakeServer server(http_answer("{}"));
  const std::string bearer = fmt::format("authorization: Bearer {}\r\n", kToken);
  const Served keyed(server.url(), {"--api-key-env", "KEY"},
                     {"KEY=sk-upstream", fmt::format("TOOLTRACE_TOKEN={}", kToken)});
  for (const std::string& wrong :
       {std::string(), fmt::format("authorization: Bearer x{}\r\n", kToken), fmt::format("x-other: {}\r\n", kToken)}) {
    for (const std::string& asked :
         {http_post(kChatPath, "{}", wrong), http_post("/_tooltrace/events", "{}", wrong), get("metrics", wrong)})
      EXPECT_EQ(ask(keyed.url(), asked).status(), 401) << asked;
  }
  EXPECT_EQ(ask(keyed.url(), get("health")).body, R"({"status":"ok"})");
  EXPECT_EQ(ask(keyed.url(), get("ready")).status(), 200);
  EXPECT_EQ(ask(keyed.url(), get("api/conversations", bearer)).status(), 401);
  EXPECT_EQ(ask(keyed.url(), http_post("/_tooltrace/health", "body")).status(), 400);
  EXPECT_TRUE(server.requests().empty());
  ask(keyed.url(), http_post(kChatPath, "{}", bearer));
  EXPECT_THAT(server.requests().back().head, AllOf(HasSubstr("sk-upstream"), Not(HasSubstr(std::string(kToken)))));

  const Served passing(server.url(), {"--token-env", "GATE"}, {fmt::format("GATE={}", kToken)});
  ask(passing.url(),
      http_post(kChatPath, "{}", fmt::format("x-tooltrace-token: {}\r\nx-api-key: sk-own\r\n{}", kToken, bearer)));
  EXPECT_THAT(server.requests().back().head, AllOf(HasSubstr("sk-own"), Not(HasSubstr(std::string(kToken)))));
}

TEST(Service, EachLimitHasItsRefusal) {
  FakeServer server([](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    for (peer.send_chunk("data: "); peer.send_chunk(std::string(1 << 16, 'x'));) {
    }
  });
  const Served gateway(server.url());
  const std::string deep = std::string(2000, '[') + std::string(2000, ']');
  for (const std::string& body :
       {deep, request({deep}), request({user()}, ",\"extra\":" + deep), R"({"messages":[],"tools":)" + deep + "}"})
    EXPECT_THAT(ask(gateway.url(), http_post(kChatPath, body)).body, HasSubstr("nested deeper than the limit of 256"));
  EXPECT_TRUE(server.requests().empty());

  const HttpMessage endless = ask(gateway.url(), http_post(kChatPath, request({user()})));
  EXPECT_FALSE(endless.whole);
  EXPECT_THAT(gateway.exchanges()[0].error, HasSubstr("larger than the limit of 16 MiB"));

  const Served small(server.url(), {"--max-connections", "2", "--threads", "1"});
  Peer first(small.url());
  const Peer second(small.url());
  EXPECT_THAT(ask(small.url(), get("ready")).body, HasSubstr("the limit of 2 connections"));
  EXPECT_EQ(ask(small.url(), get("health")).status(), 200);
  first.close();
  EXPECT_TRUE(eventually([&] { return ask(small.url(), get("ready")).status() == 200; }));
}

void reset(Peer& peer) {
  const linger at_once{1, 0};
  setsockopt(peer.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  peer.close();
}

/// The request's path says after how many of the answer's parts the upstream fails, and how.
void fail_as_asked(Peer& peer, const HttpMessage& asked) {
  const std::array<std::string, 3> parts = {"HTTP/1.1 200 OK\r\n", std::string(kStreamHead.substr(17)),
                                            "a\r\ndata: {}\n\n\r\n"};
  for (int part = 0; part < asked.head[asked.head.find('/') + 1] - '0'; ++part)
    peer.send(parts.at(static_cast<std::size_t>(part)));
  if (contains(asked.head, "stall")) peer.sees_close();
  contains(asked.head, "reset") ? reset(peer) : peer.close();
}

TEST(Service, NoFaultOfEitherSideHangsLeaksOrSendsARequestTwice) {
  FakeServer server(fail_as_asked);
  const Served gateway(server.url(), {"--idle-timeout", "1", "--threads", "1"});
  const auto descriptors = [&] {
    return std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", gateway.pid())), {});
  };
  ask(gateway.url(), http_post("/0/close/chat/completions", "{}"));
  const auto at_rest = descriptors();

  std::vector<std::jthread> cases;
  for (int parts = 0; parts <= 3; ++parts) {
    const auto path = [parts](std::string_view how) { return fmt::format("/{}/{}/chat/completions", parts, how); };
    for (const char* how : {"close", "reset", "stall"}) {
      cases.emplace_back([&, path, parts, how] {
        const HttpMessage reply = ask(gateway.url(), http_post(path(how), path(how)));
        EXPECT_TRUE(reply.status() >= 502 || (parts >= 2 && !reply.whole)) << path(how) << ": " << reply.head;
      });
    }
    cases.emplace_back([&, path] {
      Peer leaving(gateway.url());
      leaving.send(http_post(path("stall"), path("left")));
      EXPECT_TRUE(
          eventually([&] { return std::ranges::count(server.requests(), path("left"), &HttpMessage::body) > 0; }));
      reset(leaving);
    });
  }
  const std::string whole = http_post(kChatPath, "never whole");
  for (const std::size_t sent : {std::size_t{0}, std::size_t{9}, whole.size() - 3}) {
    cases.emplace_back([&, sent] { Peer(gateway.url()).send(whole.substr(0, sent)); });
    cases.emplace_back([&, sent] {
      Peer stalling(gateway.url());
      stalling.send(whole.substr(0, sent));
      EXPECT_TRUE(stalling.sees_close());
    });
  }
  cases.clear();

  EXPECT_TRUE(eventually([&] { return gateway.metric("open_requests") == 0; }));
  std::set<std::string> bodies;
  for (const HttpMessage& got : server.requests()) EXPECT_TRUE(bodies.insert(got.body).second) << got.body;
  EXPECT_EQ(bodies.size(), 17);
  EXPECT_EQ(gateway.exchanges(17).size(), 17);
  // A dead connection in the pool is closed when the next request looks for one.
  EXPECT_TRUE(eventually([&] {
    if (descriptors() <= at_rest) return true;
    ask(gateway.url(), http_post("/0/close/chat/completions", "{}"));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return false;
  }));
}

TEST(Service, AClientThatStopsReadingIsDroppedWithItsUpstream) {
  std::atomic<bool> was_cancelled = false;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    for (peer.send(kStreamHead);
         peer.send_chunk(chunk(fmt::format(R"({{"content":"{}"}})", std::string(1 << 16, 'x'))));) {
    }
    was_cancelled = true;
  });
  const Served gateway(server.url(), {"--idle-timeout", "1"});
  const Peer client(gateway.url());
  client.send(http_post(kChatPath, request({user()})));
  EXPECT_EQ(gateway.exchanges()[0].ended, trace::Ended::client_closed);
  EXPECT_TRUE(eventually([&] { return was_cancelled.load(); }));
}

TEST(Service, AnIdleConnectionThatTheUpstreamClosedIsNotUsed) {
  std::atomic<int> closed = 0;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(http_answer("{}"));
    peer.close();
    ++closed;
  });
  const Served gateway(server.url(), {"--threads", "1"});
  for (int count = 1; count <= 5; ++count) {
    EXPECT_EQ(ask(gateway.url(), http_post(kChatPath, "{}")).status(), 200);
    EXPECT_TRUE(eventually([&] { return closed == count; }));
  }
}

class ServiceRetention : public OnBothDatabases {};
INSTANTIATE_TEST_SUITE_P(, ServiceRetention, both_databases(), database_name);

TEST_P(ServiceRetention, PrunesBySizeAndByAgeWhileTrafficFlows) {
  const FakeServer server(http_answer(answer(say("assistant", "Done."))));
  expect_refusal({"serve", "--upstream", server.url(), "--keep", "soon"}, "--keep takes an age");
  Served gateway(server.url(), {"--keep", "1MB"}, {}, location());
  std::string last;
  for (int count = 0; count < 150; ++count)
    EXPECT_TRUE(ask(gateway.url(), http_post(kChatPath, last = request({user(random_token(30'000))}))).whole);
  store::Store store(location(), store::Store::IfMissing::fail);
  EXPECT_TRUE(eventually([&] { return store.database().used_bytes() <= 1'000'000; }));
  const std::vector<trace::Exchange> kept = gateway.exchanges();
  EXPECT_GT(kept.size(), 20);
  EXPECT_EQ(kept.back().request, last);
  EXPECT_EQ(gateway.metric("recorded_late_total"), 0);

  gateway.stop(SIGINT);
  const Served forgetful(server.url(), {"--keep", "1s"}, {}, location());
  EXPECT_TRUE(
      eventually([&] { return forgetful.metric("pruned_conversations_total") > 0 && forgetful.lines().empty(); }));
}

}  // namespace
}  // namespace tooltrace::kit
