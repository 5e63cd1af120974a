#include <fmt/core.h>
#include <gmock/gmock.h>
#include <csignal>

#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "json/value.hpp"
#include "kit/chat.hpp"
#include "kit/postgres.hpp"
#include "kit/wire.hpp"
#include "store/reader.hpp"
#include "support/crypto.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using testing::Not;

/// A model that always calls, and whose reasoning names its call. It counts the replayed turns that lack theirs.
class Model {
 public:
  [[nodiscard]] std::string url() const { return server_.url(); }

  mutable std::atomic<int> restored = 0;
  mutable std::atomic<int> wrong = 0;

 private:
  void respond(Peer& peer, const HttpMessage& asked) {
    const json::Document body(asked.body);
    for (const json::Value message : body["messages"].items()) {
      if (!message["role"].is("assistant")) continue;
      ++(message["reasoning_content"].is("Why " + message["tool_calls"].at(0)["id"].string()) ? restored : wrong);
    }
    const std::string id = "call_00_" + random_token(24);
    const std::string arguments = fmt::format(R"({{"path":"{}"}})", body["messages"].size());
    peer.send(
        http_answer(answer(assistant({call(id, arguments)}, fmt::format(R"(,"reasoning_content":"Why {}")", id)))));
  }

  FakeServer server_{[this](Peer& peer, const HttpMessage& asked) { respond(peer, asked); }};
};

/// One turn of a client that drops the reasoning. Gives the call's id, or nothing if no answer came.
std::string take_turn(const std::string& url, Texts& history) {
  const HttpMessage reply = ask(url, http_post(kChatPath, request(history)));
  if (reply.status() != 200 || !reply.whole) return "";
  const json::Document body(reply.body);
  const json::Value made = body["choices"].at(0)["message"]["tool_calls"].at(0);
  history.insert(history.end(), {assistant({std::string(made.raw())}, ""), result(made["id"].string())});
  return made["id"].string();
}

class RoundRobin {
 public:
  explicit RoundRobin(const std::deque<Served>& gateways) {
    std::string servers;
    for (const Served& gateway : gateways)
      servers += fmt::format("server {};", gateway.url().substr(std::string_view("http://").size()));
    write_file(folder_ / "nginx.conf", fmt::format(R"(daemon off; master_process off; pid nginx.pid; events {{}}
      http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
        upstream gateways {{ {} }}
        server {{ listen 127.0.0.1:{}; client_body_buffer_size 1m;
          location / {{ proxy_pass http://gateways; proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $host; }} }} }})",
                                                   servers, port_));
    nginx_.emplace(Arguments{"-e", "stderr", "-p", folder_.path(), "-c", "nginx.conf"}, Arguments{}, "",
                   "/usr/sbin/nginx");
    EXPECT_TRUE(eventually([this] { return fs::exists(folder_ / "nginx.pid"); }));
  }
  [[nodiscard]] std::string url() const { return fmt::format("http://127.0.0.1:{}", port_); }

 private:
  TempDir folder_;
  int port_ = free_port();
  std::optional<Child> nginx_;
};

class Replicas : public OnBothDatabases {};
INSTANTIATE_TEST_SUITE_P(, Replicas, both_databases(), database_name);

TEST_P(Replicas, RestoreEveryTurnThatAClientGotThoughOneIsKilled) {
  constexpr int kConversations = 100;
  constexpr std::size_t kTurns = 6;
  const Model model;
  std::deque<Served> gateways;
  for (int count = 0; count < 3; ++count)
    gateways.emplace_back(model.url(), Arguments{"--fix", "--server", "deepseek"}, Arguments{}, location());
  const RoundRobin nginx(gateways);

  std::atomic<int> begun = 0;
  std::vector<std::jthread> clients(10);
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      while (++begun <= kConversations) {
        // All open with the same words, and make the same calls.
        for (Texts history = {user()}; history.size() <= 2 * kTurns;) take_turn(nginx.url(), history);
      }
    });
  }
  EXPECT_TRUE(eventually([&] { return begun > kConversations / 2; }));
  gateways[1].stop(SIGKILL);
  clients.clear();
  EXPECT_EQ(model.wrong, 0);
  EXPECT_GE(model.restored, kConversations * (kTurns - 1) * kTurns / 2);

  store::Store store(location(), store::Store::IfMissing::fail);
  const auto conversations = store::Reader(store).conversations(1000);
  EXPECT_EQ(std::ranges::count_if(conversations, [](const auto& each) { return each.exchanges >= kTurns; }),
            kConversations);
  EXPECT_THAT(run({"traces", "list", "--all", "--store", location()}).out, Not(HasSubstr("broken")));
  EXPECT_THAT(ask(gateways[0].url(), "GET /_tooltrace/metrics HTTP/1.1\r\n\r\n").body,
              Not(HasSubstr("severity=\"error\"")));
}

TEST_P(Replicas, AnEventReachesItsCallThroughAnotherOne) {
  const Model model;
  const Served first(model.url(), {}, {}, location());
  const Served second(model.url(), {}, {}, location());
  Texts ours = {user("ours")};
  Texts other = {user("other")};
  const std::string id = take_turn(first.url(), ours);
  take_turn(second.url(), other);
  ask(second.url(), http_post("/_tooltrace/events", event("permission_denied", id).json));
  EXPECT_THAT(run({"diagnose", "1", "--store", location()}).out, HasSubstr("permission-denied"));
  EXPECT_EQ(run({"diagnose", "--store", location()}).status, 0);
}

TEST(PostgresReplicas, TakeThePasswordFromLibpqAndPrintItNowhere) {
  const Postgres postgres;
  const FakeServer server(http_answer(answer(assistant({}, "", block(invoke())))));
  expect_refusal({"serve", "--upstream", server.url(), "--store", postgres.url(false)}, "password");
  const Served by_variable(server.url(), {}, {fmt::format("PGPASSWORD={}", Postgres::kPassword)}, postgres.url(false));
  Served by_url(server.url(), {}, {}, postgres.url());
  ask(by_variable.url(), http_post(kChatPath, request({user()})));
  const std::string printed = run({"diagnose", "--store", postgres.url()}).out + by_url.stop(SIGTERM).err;
  EXPECT_THAT(printed, testing::AllOf(HasSubstr("--store " + postgres.url(false)),
                                      Not(HasSubstr(std::string(Postgres::kPassword)))));
}

}  // namespace
}  // namespace tooltrace::kit
