// What the gateway turns away, and what it does with keys.
#include <gmock/gmock.h>

#include <csignal>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using testing::Not;

int status_with(const Served& gateway, const std::string& headers, const std::string& path = "/v1/models") {
  return ask(gateway.url(), "GET " + path + " HTTP/1.1\r\n" + headers + "\r\n\r\n").status();
}

TEST(Guard, AWebPageCannotReachTheUpstream) {
  FakeServer server(http_answer("{}"));
  const Served gateway(server.url());
  for (const char* headers :
       {"host: rebound.example:8787", "host: 127.0.0.1.example", "host: localhost\r\norigin: https://page.example",
        "host: localhost\r\norigin: null", "host: localhost\r\nsec-fetch-site: cross-site"}) {
    EXPECT_EQ(status_with(gateway, headers), 403) << headers;
    EXPECT_EQ(status_with(gateway, headers, "/_tooltrace/health"), 403) << headers;
  }
  EXPECT_TRUE(server.requests().empty());
  for (const char* headers : {"host: LOCALHOST:1", "host: [::1]:8787", "host: 127.0.0.1\r\nsec-fetch-mode: cors"})
    EXPECT_EQ(status_with(gateway, headers), 200);
}

TEST(Guard, FlagsAllowANameAndAnOrigin) {
  const FakeServer server(http_answer("{}"));
  const Served gateway(server.url(), {"--allow-host", "gateway.example", "--allow-origin", "https://page.example/"});
  EXPECT_EQ(status_with(gateway, "host: gateway.example:8787\r\norigin: https://page.example"), 200);
  EXPECT_EQ(status_with(gateway, "host: gateway.example\r\norigin: https://page.example.other"), 403);
}

TEST(Guard, WhatCannotBeRelayedIsRefusedAtOnce) {
  FakeServer server(http_answer("{}"));
  const Served gateway(server.url() + "/prefix");
  EXPECT_EQ(status_with(gateway, "connection: Upgrade\r\nupgrade: WebSocket", "/v1/responses"), 426);
  EXPECT_EQ(status_with(gateway, "host: localhost", "/v1/%2e%2e/../other"), 400);
  EXPECT_EQ(status_with(gateway, "x-long: " + std::string(70'000, 'x')), 431);
  EXPECT_EQ(ask(gateway.url(), "\x16\x03\x01 hello\r\n\r\n").status(), 400);
  const HttpMessage announced = ask(gateway.url(), "POST /v1/messages HTTP/1.1\r\ncontent-length: 67108865\r\n\r\n");
  EXPECT_EQ(announced.status(), 413);
  EXPECT_THAT(announced.body, testing::AllOf(HasSubstr("64 MiB"), HasSubstr(R"("type":"error")")));
  EXPECT_EQ(ask(gateway.url(), http_post(kChatPath, std::string((std::size_t{64} << 20U) + 1, ' '))).status(), 413);
  EXPECT_EQ(ask(gateway.url(), "POST /x HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n4000001\r\n").status(), 413);
  EXPECT_TRUE(server.requests().empty());
}

TEST(Keys, TheClientsKeyPassesUnlessTheGatewayHasItsOwn) {
  FakeServer server(http_answer("{}"));
  const std::string asked = http_post("/v1/messages", "{}", "x-api-key: clients-key\r\n");
  ask(Served(server.url()).url(), asked);
  ask(Served(server.url(), {"--api-key-env", "KEY"}, {"KEY=gateways-key\n"}).url(), asked);
  EXPECT_THAT(server.requests().at(0).head, HasSubstr("x-api-key: clients-key"));
  EXPECT_THAT(server.requests().at(1).head,
              testing::AllOf(HasSubstr("authorization: bearer gateways-key\r\n"), HasSubstr("x-api-key: gateways-key"),
                             Not(HasSubstr("clients"))));
}

TEST(Keys, NoKeyReachesTheStoreTheLogOrAnError) {
  const Texts keys = {"header-secret-1",  "query-secret-22",   "cookie-secret-333",
                      "gateway-secret-4", "base-secret-55555", "password-secret-6"};
  const FakeServer server([](Peer& peer, const HttpMessage& asked) {
    peer.send(http_answer(
        R"({"error":{"message":"bad key in )" + asked.head.substr(0, asked.head.find('\r')) + R"( gateway-secret-4"}})",
        401));
  });
  const std::string closed = FakeServer(std::string()).url();
  for (const std::string& url : {server.url(), closed}) {
    Served gateway("http://me:" + keys[5] + "@" + url.substr(7) + "/v1?token=" + keys[4], {"--api-key-env", "KEY"},
                   {"KEY=" + keys[3]});
    const HttpMessage reply =
        ask(gateway.url(), http_post("/v1/chat/completions?key=" + keys[1], request({user()}),
                                     "authorization: Bearer " + keys[0] + "\r\ncookie: s=" + keys[2] + "\r\n"));
    EXPECT_THAT(reply.body, Not(HasSubstr(keys[3])));
    std::string everything = url == closed ? reply.body : "";
    everything += run({"traces", "export", "--all", "--store", gateway.store()}).out +
                  run({"diagnose", "--store", gateway.store()}).out;
    everything += gateway.stop(SIGTERM).err;
    everything += read_file(gateway.store());
    EXPECT_THAT(everything, HasSubstr("key=REDACTED"));
    for (const std::string& key : keys) EXPECT_THAT(everything, Not(HasSubstr(key)));
  }
}

}  // namespace
}  // namespace tooltrace::kit
