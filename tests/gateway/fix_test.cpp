// --fix and --recover-calls through the real program.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "conversation/call_check.hpp"
#include "json/string.hpp"
#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/wire.hpp"
#include "support/crypto.hpp"
#include "trace/reading.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

Request read_chat(const std::string& body) { return protocol::RequestReader(1 << 20, 0).read(Protocol::chat, body); }

std::string usual_call() { return call("call_0"); }

/// Answers each request with `call`, and with reasoning that names the request's `x-label`. It knows no other route.
class LabellingServer {
 public:
  explicit LabellingServer(std::function<std::string()> make_call = usual_call)
      : server_([make_call = std::move(make_call)](Peer& peer, const HttpMessage& asked) {
          const std::size_t label = asked.head.find("x-label: ");
          if (label == std::string::npos) {
            peer.send(http_answer("{}", 404));
            return;
          }
          const std::string reasoning = asked.head.substr(label + 9, asked.head.find('\r', label) - label - 9);
          peer.send(http_answer(answer(assistant({make_call()}, ",\"reasoning_content\":" + json::quote(reasoning)))));
        }) {}

  [[nodiscard]] std::string url() const { return server_.url(); }

  /// Gives the reasoning of each turn as the server got it, with "-" for none.
  Texts send(const Served& gateway, const Texts& messages, const std::string& label, const std::string& key = "key") {
    last_answer_ = ask(gateway.url(), http_post(kChatPath, request(messages),
                                                "x-label: " + label + "\r\nauthorization: Bearer " + key + "\r\n"))
                       .body;
    Texts seen;
    for (const HistoryEntry& entry : read_chat(server_.requests().back().body).history) {
      if (entry->role == Role::assistant) seen.push_back(entry->reasoning.is_present() ? entry->reasoning.text : "-");
    }
    return seen;
  }

  /// Adds the last answer, without its reasoning, and a result.
  void extend(Texts& history) const {
    const Call made = read_answer(Protocol::chat, last_answer_).message.calls.at(0);
    history.insert(history.end(), {assistant({call(made.id, made.arguments)}, ""), result(made.id)});
  }

 private:
  FakeServer server_;
  std::string last_answer_;
};

TEST(Fix, TwoHundredConversationsWithOneCallIdEachGetOnlyTheirOwnReasoning) {
  LabellingServer server;
  const Served gateway(server.url(), {"--fix"});
  // Each opening is used under both keys. The last ten are all alike, so nothing can tell them apart.
  std::vector<Texts> histories;
  for (int index = 0; index < 200; ++index) {
    const std::string topic = std::to_string(std::min(index, 190) / 2);
    histories.push_back(index % 4 < 2 && index < 190 ? Texts{say("system", topic), user()} : Texts{user(topic)});
  }
  for (int turn = 0; turn < 3; ++turn) {
    for (std::size_t index = 0; index < histories.size(); ++index) {
      const auto label = [index](int at) { return std::to_string(index) + "/" + std::to_string(at); };
      const Texts seen = server.send(gateway, histories[index], label(turn), index % 2 == 0 ? "key-a" : "key-b");
      ASSERT_EQ(seen.size(), turn);
      for (int at = 0; at < turn; ++at) EXPECT_EQ(seen[static_cast<std::size_t>(at)], index < 190 ? label(at) : "-");
      server.extend(histories[index]);
    }
  }
}

TEST(Fix, CallersAreToldApartByAKeyInAnyHeader) {
  LabellingServer server;
  const Served gateway(server.url(), {"--fix"});
  Texts history = {user()};
  server.send(gateway, history, "own", "dummy\r\nx-auth-token: ann\r\nidempotency-key: 1");
  server.extend(history);
  EXPECT_EQ(server.send(gateway, history, "x", "dummy\r\nx-auth-token: bob"), Texts{"-"});
  EXPECT_EQ(server.send(gateway, history, "x", "dummy\r\nx-auth-token: ann\r\nidempotency-key: 2"), Texts{"own"});
}

TEST(Fix, RestoresAfterARestartAndThroughAnotherGateway) {
  LabellingServer server;
  const TempDir folder;
  const Served other(server.url(), {"--fix"}, {}, folder / "store.db");
  Texts history = {user()};
  Texts expected;
  for (int turn = 0; turn < 6; ++turn) {
    const Served restarted(server.url(), {"--fix"}, {}, folder / "store.db");
    EXPECT_EQ(server.send(turn % 3 == 2 ? other : restarted, history, std::to_string(turn)), expected);
    expected.push_back(std::to_string(turn));
    server.extend(history);
  }
  EXPECT_THAT(server.send(other, history, "x", "another-key"), testing::Each("-"));
  EXPECT_EQ(run({"traces", "remove", "1", "--store", folder / "store.db"}).status, 0);
  EXPECT_THAT(server.send(other, history, "x"), testing::Each("-"));
}

TEST(Fix, ATwinThatAppearsLaterStopsTheRestoring) {
  LabellingServer server;
  const Served gateway(server.url(), {"--fix", "--threads", "1"});
  Texts history = {user()};
  server.send(gateway, history, "first");
  server.extend(history);
  EXPECT_THAT(server.send(gateway, history, "next"), ElementsAre("first"));
  server.send(gateway, {user()}, "twin");
  EXPECT_THAT(server.send(gateway, history, "next"), ElementsAre("-"));
  EXPECT_THAT(run({"diagnose", "--all", "--store", gateway.store()}).out, HasSubstr("knows of none"));
}

TEST(Fix, AnIdThatTheStoreHasNotSeenFindsATurnOnlyIfTheClientPlainlyRewroteIt) {
  LabellingServer server([] { return call(); });
  const Served gateway(server.url(), {"--fix"});
  server.send(gateway, {user()}, "own");
  const auto seen_with = [&](const std::string& id) {
    return server.send(gateway, {user(), assistant({call(id)}, ""), result(id)}, "x").at(0);
  };
  for (const char* id : {"call_1", "call00kw66qNnNto11bSfJVIdlV5Oo", "call_00_kw66qNnN"})
    EXPECT_EQ(seen_with(id), "own");
  for (const char* id : {"call_00_Zt41pLmQa7Rc93XbHeUwK2Yd", "call_x7k2m9qa"}) EXPECT_EQ(seen_with(id), "-");
}

TEST(Fix, ASecondChoiceDoesNotGetTheFirstsReasoning) {
  for (const std::string second_id : {"call_0", "call_1"}) {
    FakeServer server(http_answer(R"({"choices":[{"index":0,"finish_reason":"tool_calls","message":)" +
                                  assistant({call("call_0")}) + R"(},{"index":1,"message":)" +
                                  assistant({call(second_id)}, R"(,"reasoning_content":"Other.")") + "}]}"));
    const Served gateway(server.url(), {"--fix"});
    ask(gateway.url(), http_post(kChatPath, request({user()}, R"(,"n":2)")));
    const auto is_restored = [&](const std::string& id) {
      ask(gateway.url(), http_post(kChatPath, request({user(), assistant({call(id)}, ""), result(id)})));
      return contains(server.requests().back().body, "Look first.");
    };
    EXPECT_FALSE(is_restored(second_id));
    EXPECT_EQ(is_restored("call_0"), second_id != "call_0");
  }
}

TEST(Fix, ATurnThatCouldNotBeRecordedDoesNotGetItsTwinsReasoning) {
  LabellingServer server;
  Served gateway(server.url(), {"--fix"});
  Texts history = {user()};
  server.send(gateway, history, "twin");
  const auto limit_file_size = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(gateway.pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  limit_file_size(4096);
  server.send(gateway, history, "lost");
  server.extend(history);
  EXPECT_TRUE(eventually([&] { return gateway.metric("unrecorded_total") == 1; }));
  limit_file_size(RLIM_INFINITY);
  server.send(gateway, {user("Another task.")}, "x");
  gateway.await_log("recording has resumed");
  EXPECT_THAT(server.send(gateway, history, "x"), ElementsAre("-"));
  const Served other(server.url(), {"--fix"}, {}, gateway.store());
  EXPECT_THAT(server.send(other, history, "x"), ElementsAre("-"));
}

TEST(Fix, AnEditedHistoryIsFollowedOnlyWithProof) {
  for (const bool has_random_ids : {false, true}) {
    LabellingServer server([=] {
      return call(has_random_ids ? "call_" + random_token(24) : "call_0", R"({"path":")" + random_token(4) + "\"}");
    });
    const Served gateway(server.url(), {"--fix"});
    Texts history = {user()};
    for (const char* label : {"one", "two"}) {
      server.send(gateway, history, label);
      server.extend(history);
    }
    replace_all(history[2], "alpha", "[cleared]");
    EXPECT_THAT(server.send(gateway, history, "x"), ElementsAre("one", "two"));
    history[0] = user("A summary, or another conversation.");
    EXPECT_EQ(server.send(gateway, history, "x"), (has_random_ids ? Texts{"one", "two"} : Texts{"-", "-"}));
  }
}

TEST(Fix, ARepairIsRecordedBesideTheOriginalAndStillReported) {
  LabellingServer server;
  const Served gateway(server.url(), {"--fix", "--server", "vllm"});
  Texts history = {user()};
  server.send(gateway, history, "thought");
  server.extend(history);
  server.send(gateway, history, "x");
  const std::vector<trace::Line> exported = parse_trace(run({"traces", "export", "--store", gateway.store()}).out);
  EXPECT_EQ(std::get<trace::Note>(exported.at(0)).member("server"), "vllm");
  const auto& second = std::get<trace::Exchange>(exported.at(2));
  EXPECT_EQ(second.request, request(history));
  EXPECT_THAT(second.forwarded_request.value(), HasSubstr(R"("reasoning":"thought")"));
  EXPECT_THAT(run({"diagnose", "--store", gateway.store()}).out,
              AllOf(HasSubstr("healthy"), HasSubstr("repaired fault at history"), HasSubstr("restored it in 1 turn")));
}

TEST(Fix, AServerThatAsksForAnotherFieldThanItAnswersInIsBelieved) {
  const FakeServer server([](Peer& peer, const HttpMessage& asked) {
    const bool lacks_it = contains(asked.body, "assistant") && !contains(asked.body, "reasoning_content");
    peer.send(
        lacks_it
            ? http_answer(
                  R"({"error":{"message":"The `reasoning_content` in the thinking mode must be passed back to the API."}})",
                  400)
            : http_answer(answer(assistant({call()}, R"(,"reasoning":"Look first.")"))));
  });
  const Served gateway(server.url(), {"--fix"});
  const std::string second = http_post(kChatPath, request({user(), assistant({call()}, ""), result()}));
  EXPECT_EQ(ask(gateway.url(), http_post(kChatPath, request({user()}))).status(), 200);
  EXPECT_EQ(ask(gateway.url(), second).status(), 200);
}

void check_recovery(const trace::Exchange& recorded, json::Value expected) {
  const Protocol protocol = recorded.protocol().value();
  const Answer given = trace::read_answer(protocol, recorded, recorded.answer);
  std::string body;
  std::size_t split = 0;
  const FakeServer server([&](Peer& peer, const HttpMessage& /*asked*/) {
    if (body.starts_with('{')) {
      peer.send(http_answer(body));
      return;
    }
    peer.send(kStreamHead);
    for (const std::string& part : {body.substr(0, split), body.substr(split)}) {
      if (!part.empty()) peer.send_chunk(part);
    }
    peer.send(kLastChunk);
  });
  const Served gateway(server.url(), {"--recover-calls"});
  Peer client(gateway.url());
  const auto check = [&] {
    client.send(http_post("/v1" + std::string(protocol::wire_of(protocol).route), recorded.request));
    const Message got = read_answer(protocol, client.read_message().body).message;
    ASSERT_EQ(got.calls.size(), given.message.calls.size() + expected.size());
    EXPECT_TRUE(expected.is_filled() || summary(got) == summary(given.message)) << summary(got);
    for (std::size_t index = 0; index < expected.size(); ++index) {
      EXPECT_EQ(got.calls[index].name, expected.at(index)["name"].string());
      EXPECT_FALSE(compare_arguments(got.calls[index].arguments, expected.at(index)["arguments"].raw()));
    }
  };
  // The text in events of every size, which splits it at every character, and the recorded bytes at many places.
  const std::size_t characters = std::max(given.message.text.size(), given.message.reasoning.text.size());
  for (std::size_t piece = 0; piece <= characters; ++piece) {
    body = write_answer(protocol, given.message, piece, given.finish);
    check();
  }
  for (body = recorded.answer; split < body.size(); split += 61) check();
}

TEST(RecoverCalls, EveryRecoverEntryOfTheCorpusHoldsAtEverySplit) {
  const fs::path folder = source_dir() / "tests/data/cases";
  const std::string labels = read_file(folder / "expected.jsonl");
  int entries = 0;
  for (const std::string_view label : split(trim(labels), '\n')) {
    const json::Document expected(label);
    if (!expected["recover"].exists()) continue;
    ++entries;
    SCOPED_TRACE(expected["case"].string());
    std::vector<trace::Line> lines = parse_trace(read_file(folder / (expected["case"].string() + ".jsonl")));
    const diagnosis::Verdict verdict = diagnose(lines);
    EXPECT_EQ(verdict.cause() != nullptr && verdict.cause()->mended_by == "--recover-calls",
              expected["recover"].is_filled());
    while (!std::holds_alternative<trace::Exchange>(lines.back())) lines.pop_back();
    check_recovery(std::get<trace::Exchange>(lines.back()), expected["recover"]);
  }
  EXPECT_EQ(entries, 18);
}

}  // namespace
}  // namespace tooltrace::kit
