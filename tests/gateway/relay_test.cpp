#include <fmt/format.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <future>
#include <thread>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"
#include "support/crypto.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using testing::Not;
using trace::Ended;

std::string first_request(std::string_view more_headers = "") {
  return http_post(kChatPath, request({user()}), more_headers);
}
std::string text_chunk(std::string_view text) { return chunk(R"({"content":")" + std::string(text) + "\"}"); }

TEST(Relay, AnyBodyPassesAndIsRecordedByteForByte) {
  FakeServer server(
      [](Peer& peer, const HttpMessage& asked) { peer.send(http_answer(asked.body, 200, "x-id: 7\r\n")); });
  const Served gateway(server.url());
  const Texts bodies = {"{ \"messages\" : [ {\"role\":\"user\",\"content\":\"\\u00e9\"} ,\n{} ], \"t\": 0.70 }\n",
                        "not JSON",
                        "",
                        "{\"messages\":[{\"content\":\"\xff\xfe\"}]}",
                        R"({"messages":[{"role":"user","content":"\ud83d"}]})",
                        std::string("\0\1", 2),
                        std::string(200, '['),
                        request({user(random_token(3'000'000))})};
  Peer client(gateway.url());
  for (const std::string& body : bodies) {
    client.send(http_post(kChatPath, body));
    const HttpMessage reply = client.read_message();
    EXPECT_TRUE(reply.body == body);
    EXPECT_THAT(reply.head, HasSubstr("x-id: 7"));
  }
  const std::vector<trace::Exchange> recorded = gateway.exchanges(bodies.size());
  for (std::size_t index = 0; index < bodies.size(); ++index) {
    EXPECT_TRUE(recorded[index].request == bodies[index] && recorded[index].answer == bodies[index]) << index;
  }
  EXPECT_EQ(server.connections(), 1);
}

TEST(Relay, AnyMethodAndFramingPass) {
  FakeServer server([](Peer& peer, const HttpMessage& asked) {
    const std::string whole = http_answer("<" + asked.body + ">");
    peer.send(asked.head.starts_with("HEAD") ? whole.substr(0, whole.size() - 2) : whole);
  });
  const Served gateway(server.url());
  Peer client(gateway.url());
  client.send("GET /a?b=1 HTTP/1.1\r\nhost: localhost\r\n\r\nDELETE /c HTTP/1.1\r\nhost: localhost\r\n\r\n");
  EXPECT_EQ(client.read_message().body, "<>");
  EXPECT_EQ(client.read_message().body, "<>");
  client.send("PUT /d HTTP/1.1\r\nexpect: 100-continue\r\ntransfer-encoding: chunked\r\n\r\n");
  EXPECT_EQ(client.read_message().status(), 100);
  client.send("2\r\nab\r\n1\r\nc\r\n0\r\n\r\nHEAD /e HTTP/1.0\r\n\r\n");
  EXPECT_EQ(client.read_message().body, "<abc>");
  EXPECT_THAT(client.read_through("never"), testing::EndsWith("content-length: 2\r\nconnection: close\r\n\r\n"));
  Texts lines;
  for (const HttpMessage& asked : server.requests()) lines.push_back(asked.head.substr(0, asked.head.find(" HTTP")));
  EXPECT_EQ(lines, (Texts{"GET /a?b=1", "DELETE /c", "PUT /d", "HEAD /e"}));
  EXPECT_THAT(server.requests()[2].head,
              Not(testing::AnyOf(HasSubstr("content-type"), HasSubstr("expect"), HasSubstr("accept:"))));
}

TEST(Relay, EachPieceIsForwardedBeforeTheNextIsSent) {
  std::array<std::promise<void>, 2> seen;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    seen[0].get_future().wait();
    peer.send_chunk("data: {\"half");
    seen[1].get_future().wait();
    peer.send_chunk("\":1}\n\n" + chunk("{}", "stop") + std::string(kDone));
    peer.send(kLastChunk);
  });
  const Served gateway(server.url());
  Peer client(gateway.url());
  client.send(first_request());
  EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr("text/event-stream"));
  seen[0].set_value();
  EXPECT_THAT(client.read_through("half"), testing::EndsWith("half"));
  seen[1].set_value();
  EXPECT_THAT(client.read_through(kLastChunk), HasSubstr(kDone));
  const trace::Exchange recorded = gateway.exchanges()[0];
  ASSERT_EQ(recorded.arrivals.size(), 2);
  EXPECT_EQ(recorded.arrivals[0].bytes + recorded.arrivals[1].bytes, recorded.answer.size());
  EXPECT_EQ(recorded.ended, Ended::complete);
}

TEST(Relay, ALongSlowStreamIsRecordedWholeWithAndWithoutRepairs) {
  Texts events(150, text_chunk(std::string(100, 'x')));
  events[40] = chunk(fmt::format(R"({{"tool_calls":[{}]}})", call()));
  events[41] = chunk(R"({"tool_calls":[{"index":0,"id":"","function":{"name":"","arguments":" "}}]})");
  events.back() = chunk("{}", "tool_calls") + std::string(kDone);
  for (const Arguments& flags : {Arguments{}, Arguments{"--fix", "--recover-calls"}}) {
    std::atomic<std::size_t> received = 0;
    const FakeServer server([&](Peer& peer, const HttpMessage& asked) {
      peer.send(asked.body.empty() ? http_answer("{}", 404) : std::string(kStreamHead));
      for (std::size_t index = 0; index < events.size() && !asked.body.empty(); ++index) {
        while (received < index) std::this_thread::yield();
        peer.send_chunk(events[index]);
      }
      if (!asked.body.empty()) peer.send(kLastChunk);
    });
    const Served gateway(server.url(), flags);
    Peer client(gateway.url());
    client.send(http_post(kChatPath, request({user()})));
    std::string got;
    for (; received < events.size(); ++received) {
      client.read_through("data: ");
      got += "data: " + client.read_through("\n\n");
    }
    const trace::Exchange recorded = gateway.exchanges()[0];
    EXPECT_TRUE(recorded.answer == fmt::format("{}", fmt::join(events, "")));
    EXPECT_THAT(recorded.arrivals, testing::SizeIs(events.size()));
    EXPECT_TRUE(std::ranges::is_sorted(recorded.arrivals, {}, &trace::Arrival::after));
    for (std::size_t index = 0; index < events.size(); ++index)
      EXPECT_EQ(recorded.arrivals.at(index).bytes, events[index].size());
    EXPECT_EQ(recorded.delivered.has_value(), !flags.empty());
    EXPECT_TRUE(recorded.delivered.value_or(recorded.answer) == got + std::string(kDone));
  }
}

TEST(Relay, AStreamThatStaysOpenAfterItsLastEventIsRecordedBeforeThatEventIsForwarded) {
  std::promise<void> seen;
  const std::string stream = text_chunk("a") + std::string(kDone);
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    peer.send_chunk(stream);
    seen.get_future().wait();
    peer.send_chunk(": cost 3\n\n");
    peer.send(kLastChunk);
  });
  const Served gateway(server.url());
  Peer client(gateway.url());
  client.send(first_request());
  client.read_through("[DONE]");
  EXPECT_EQ(gateway.lines().size(), 1);
  seen.set_value();
  EXPECT_THAT(client.read_through(kLastChunk), HasSubstr("cost 3"));
  ASSERT_EQ(gateway.lines().size(), 1);
  EXPECT_EQ(gateway.exchanges()[0].answer, stream + ": cost 3\n\n");
}

TEST(Relay, AsksForNoCompressionAndDecodesWhatComesAnyway) {
  const std::string gzipped = from_base64("H4sIAAAAAAACA8tIzcnJBwCGphA2BQAAAA==").value();
  FakeServer server(http_answer(gzipped, 200, "content-encoding: gzip\r\n"));
  const Served gateway(server.url());
  const HttpMessage reply = ask(gateway.url(), first_request("accept-encoding: gzip, zstd\r\n"));
  EXPECT_EQ(reply.body, "hello");
  EXPECT_THAT(reply.head, Not(HasSubstr("content-encoding")));
  EXPECT_THAT(server.requests().at(0).head,
              testing::AllOf(HasSubstr("accept-encoding: identity\r\n"), Not(HasSubstr("zstd"))));
  EXPECT_EQ(gateway.exchanges()[0].answer, "hello");
}

TEST(Relay, AClientThatLeavesCancelsTheUpstreamRequest) {
  for (const bool answer_has_begun : {false, true}) {
    std::promise<void> asked;
    std::promise<bool> cancelled;
    const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
      if (answer_has_begun && peer.send(kStreamHead)) peer.send_chunk(text_chunk("begun"));
      asked.set_value();
      cancelled.set_value(peer.sees_close());
    });
    const Served gateway(server.url());
    Peer client(gateway.url());
    client.send(first_request());
    asked.get_future().wait();
    if (answer_has_begun) client.read_through("begun");
    client.close();
    EXPECT_TRUE(cancelled.get_future().get());
    EXPECT_EQ(gateway.exchanges()[0].ended, Ended::client_closed);
    EXPECT_EQ(outcome(gateway.lines()), "healthy: client-closed?");
  }
}

TEST(Relay, ASlowClientSlowsTheUpstream) {
  constexpr std::size_t kSize = std::size_t{96} << 20U;
  std::promise<std::size_t> sent_when_stuck;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send("HTTP/1.1 200 OK\r\ncontent-length: " + std::to_string(kSize) + "\r\n\r\n");
    const std::string piece(65536, 'x');
    std::size_t sent = 0;
    for (pollfd space{peer.descriptor(), POLLOUT, 0}; sent < kSize && poll(&space, 1, 500) > 0;) {
      sent += static_cast<std::size_t>(
          ::send(peer.descriptor(), piece.data(), std::min(piece.size(), kSize - sent), MSG_DONTWAIT));
    }
    sent_when_stuck.set_value(sent);
    peer.send(std::string(kSize - sent, 'x'));
  });
  const Served gateway(server.url());
  Peer client(gateway.url());
  client.send("GET /large HTTP/1.1\r\n\r\n");
  EXPECT_LT(sent_when_stuck.get_future().get(), kSize * 3 / 4);
  EXPECT_EQ(client.read_message().body.size(), kSize);
}

TEST(Relay, ACutUpstreamStaysVisiblyCut) {
  const FakeServer server([](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    peer.send_chunk(text_chunk("So"));
    peer.close();
  });
  const Served gateway(server.url());
  const HttpMessage reply = ask(gateway.url(), first_request());
  EXPECT_EQ(reply.body, text_chunk("So"));
  EXPECT_FALSE(reply.whole);
  EXPECT_EQ(gateway.exchanges()[0].ended, Ended::upstream_closed);
  EXPECT_EQ(outcome(gateway.lines()), "broken at runtime: stream-cut");
}

TEST(Relay, ARequestIsNotSentAgainWhenAPooledConnectionDies) {
  std::atomic<int> count = 0;
  FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    ++count == 2 ? peer.close() : void(peer.send(http_answer("{}")));
  });
  const Served gateway(server.url());
  Peer client(gateway.url());
  for (const int status : {200, 502, 200}) {
    client.send(first_request());
    EXPECT_EQ(client.read_message().status(), status);
  }
  EXPECT_EQ(server.requests().size(), 3);
}

TEST(Relay, AnUnreachableUpstreamGivesA502InTheClientsProtocol) {
  const std::string closed = FakeServer(std::string()).url();
  const Served gateway(closed);
  const HttpMessage chat = ask(gateway.url(), first_request());
  EXPECT_EQ(chat.status(), 502);
  EXPECT_THAT(chat.body, testing::AllOf(testing::StartsWith(R"({"error":{"message":)"), HasSubstr(closed),
                                        HasSubstr("Connection refused")));
  EXPECT_THAT(ask(gateway.url(), http_post("/v1/messages", "{}")).body,
              testing::StartsWith(R"({"type":"error","error":{"type":"api_error")"));
  EXPECT_EQ(gateway.exchanges()[0].status, std::nullopt);
}

TEST(Relay, TheTimeoutIsForSilenceAndNotForLength) {
  const FakeServer server([](Peer& peer, const HttpMessage& /*asked*/) {
    peer.send(kStreamHead);
    for (int beat = 0; beat < 15; ++beat) {
      peer.send_chunk(": keep-alive\n\n");
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    peer.send_chunk(text_chunk("late"));
    peer.sees_close();
  });
  const Served gateway(server.url(), {"--idle-timeout", "1"});
  const HttpMessage reply = ask(gateway.url(), first_request());
  EXPECT_THAT(reply.body, HasSubstr("late"));
  EXPECT_FALSE(reply.whole);
  EXPECT_EQ(gateway.exchanges()[0].ended, Ended::timeout);
}

TEST(Relay, AConnectionThatLlamaServerIsAboutToCloseIsNotUsedAgain) {
  FakeServer server("HTTP/1.1 200 OK\r\nserver: llama.cpp\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n");
  const Served gateway(server.url(), {"--threads", "1"});
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(ask(gateway.url(), http_post("/v1/completions", "{}")).body, "a");
  EXPECT_EQ(server.connections(), 2);
}

}  // namespace
}  // namespace tooltrace::kit
