// What --fix does when the server refuses, behind a router whose models have different rules.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <mutex>

#include "json/outline.hpp"
#include "json/string.hpp"
#include "kit/chat.hpp"
#include "kit/history.hpp"
#include "kit/program.hpp"
#include "kit/property.hpp"
#include "kit/wire.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/wire.hpp"
#include "servers/contract.hpp"
#include "support/crypto.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::size_t kSmallContext = 2500;

/// A model's name starts with its rule.
std::optional<std::string> objection_of_model(Protocol protocol, const std::string& body) {
  const Request asked = protocol::read_request(protocol, body);
  const std::string& model = asked.model;
  const bool has_reasoning =
      std::ranges::any_of(asked.history, [](const auto& entry) { return entry->reasoning.is_present(); });
  if (model.starts_with("picky") && has_reasoning) return "Extra inputs are not permitted: reasoning_content";
  if (model.starts_with("vague") && has_reasoning) return "Bad request";
  if (model.starts_with("strict")) {
    if (!json::is_portable(body)) return "Failed to parse the request body as JSON: unexpected end of hex escape";
    const json::Document document(body);
    if (auto objection = servers::hosted_objection(asked, document.root(), false)) return objection;
  }
  if (contains(model, "small") && body.size() > kSmallContext)
    return fmt::format("This model's maximum context length is {} tokens. You requested {}.", kSmallContext,
                       body.size());
  return std::nullopt;
}

/// Every answer is one call, with reasoning that no other has.
class Router {
 public:
  Router() : server_([this](Peer& peer, const HttpMessage& asked) { peer.send(respond(asked)); }) {}

  [[nodiscard]] std::string url() const { return server_.url(); }
  /// The bodies of the calls to a model since it was last asked.
  Texts take_bodies() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(bodies_, {});
  }

 private:
  std::string respond(const HttpMessage& asked) {
    const std::optional<Protocol> protocol = protocol::protocol_of(split(asked.head, ' ').at(1));
    if (!protocol) return http_answer("{}", 404);
    const std::scoped_lock lock(mutex_);
    bodies_.push_back(asked.body);
    const Request request = protocol::read_request(*protocol, asked.body);
    if (const auto objection = objection_of_model(*protocol, asked.body)) {
      const std::string error = protocol::write_error(protocol, "invalid_request_error", *objection);
      return contains(request.model, "inband") ? streamed("data: " + error + "\n\n") : http_answer(error, 400);
    }
    Message turn{.role = Role::assistant};
    turn.reasoning.text = fmt::format("thought {} {}end", ++answers_, std::string(800, 'x'));
    turn.calls = {{contains(request.model, "counting") ? fmt::format("call_{}", request.history.size())
                                                       : "call_" + random_token(24),
                   "read", "", R"({"path": "a.txt"})"}};
    std::string body = write_answer(*protocol, turn, request.stream ? 500 : 0, Finish::calls);
    if (request.model.starts_with("plain")) replace_all(body, "reasoning_content", "reasoning");
    return request.stream ? streamed(body) : http_answer(body);
  }

  static std::string streamed(const std::string& body) {
    return fmt::format("{}{:x}\r\n{}\r\n{}", kStreamHead, body.size(), body, kLastChunk);
  }

  std::mutex mutex_;
  Texts bodies_;
  int answers_ = 0;
  FakeServer server_;
};

/// A client that drops all reasoning.
struct Dialogue {
  const Served& gateway;
  Protocol protocol = Protocol::chat;
  std::vector<Step> steps = {{Step::Kind::user, random_token(8)}};
  std::string more;
  /// Of the last request.
  std::string body;
  Answer got;

  /// Gives whether it was answered. The turn and its result are then added.
  bool go_on(const std::string& model) {
    body = write_history(protocol, steps, model, more);
    got = read_answer(protocol, ask(gateway.url(), http_post(path_of(protocol), body)).body);
    if (got.message.calls.empty()) return false;
    steps.push_back({Step::Kind::call, std::nullopt, got.message.calls[0].id});
    steps.push_back({Step::Kind::result, "part " + std::to_string(steps.size()), got.message.calls[0].id});
    return true;
  }
};

std::string report_of(const Served& gateway) { return run({"diagnose", "--json", "--store", gateway.store()}).out; }

TEST(FixFallback, WhatOneModelShowsDoesNotChangeAnothersRequest) {
  Router router;
  const Served gateway(router.url(), {"--fix"});
  Dialogue unknown{gateway};
  unknown.steps.insert(unknown.steps.end(), {{Step::Kind::call, "", "a"}, {Step::Kind::result, "alpha", "a"}});
  Dialogue other = unknown;
  Dialogue later = unknown;
  later.steps[0].text = "Another task.";
  EXPECT_TRUE(unknown.go_on("strict"));
  EXPECT_EQ(router.take_bodies().size(), 2);
  EXPECT_TRUE(later.go_on("strict"));
  EXPECT_EQ(router.take_bodies().size(), 1);
  EXPECT_TRUE(other.go_on("picky"));
  EXPECT_EQ(router.take_bodies(), Texts{other.body});

  Dialogue switching{gateway};
  EXPECT_TRUE(switching.go_on("plain"));
  router.take_bodies();
  switching.steps.insert(switching.steps.end(),
                         {{Step::Kind::call, "", "b", "Mine."}, {Step::Kind::result, "alpha", "b"}});
  EXPECT_TRUE(switching.go_on("lenient"));
  EXPECT_EQ(router.take_bodies(), Texts{switching.body});
}

TEST(FixFallback, ReasoningThatDoesNotFitIsWithdrawnAndTheReportSaysSo) {
  for (const std::string model : {"small", "strict-small", "small-inband"}) {
    SCOPED_TRACE(model);
    Router router;
    const Served gateway(router.url(), {"--fix"});
    Dialogue dialogue{gateway};
    for (int turn = 0; turn < 5; ++turn) ASSERT_TRUE(dialogue.go_on(model));
    router.take_bodies();
    ASSERT_TRUE(dialogue.go_on(model));
    EXPECT_EQ(router.take_bodies().size(), 1);
    const trace::Exchange last = gateway.exchanges(6).back();
    EXPECT_THAT(last.withdrawn, testing::Contains(trace::Repair{trace::Repair::Kind::reasoning_restored, 5}));
    EXPECT_THAT(last.repairs,
                Not(testing::Contains(testing::Field(&trace::Repair::kind, trace::Repair::Kind::reasoning_restored))));
    EXPECT_THAT(report_of(gateway), AllOf(HasSubstr("healthy"), HasSubstr("too large"),
                                          Not(HasSubstr("shorter history")), Not(HasSubstr("--fix\""))));

    Dialogue fresh{gateway};
    ASSERT_TRUE(fresh.go_on(model) && fresh.go_on(model));
    EXPECT_THAT(router.take_bodies().back(), HasSubstr("thought"));
    // An agent needs this error, to compact its history.
    fresh.steps.back().text = std::string(kSmallContext, 'y');
    EXPECT_FALSE(fresh.go_on(model));
    EXPECT_THAT(fresh.got.error.value_or(""), HasSubstr("maximum context length"));
  }
}

TEST(FixFallback, AStuckConversationIsFreedAfterOneRefusalAndOnlyThen) {
  using enum Step::Kind;
  const std::vector<std::vector<Step>> stuck = {
      {{call, "", "a", "R"}, {result, R"(cut \ud83d)", "a"}},
      {{words}, {user, "Go on."}},
      {{call, "", "a", "R"}, {words, "And."}, {call, "", "b", "R"}, {result, "A", "a"}, {result, "B", "b"}},
      {{result, "A", "a"}},
      {{call, "", "a", "R"}, {user, "Stop."}}};
  Router router;
  const Served gateway(router.url(), {"--fix"});
  for (const Protocol protocol : kProtocols) {
    for (const std::vector<Step>& steps : stuck) {
      Dialogue dialogue{gateway, protocol};
      dialogue.steps.insert(dialogue.steps.end(), steps.begin(), steps.end());
      Dialogue tolerated = dialogue;
      ASSERT_TRUE(dialogue.go_on("strict")) << dialogue.body << dialogue.got.error.value_or("");
      router.take_bodies();
      EXPECT_TRUE(dialogue.go_on("strict"));
      EXPECT_EQ(router.take_bodies().size(), 1) << dialogue.body;
      EXPECT_TRUE(tolerated.go_on("lenient"));
      EXPECT_EQ(router.take_bodies(), Texts{tolerated.body});
    }
  }
}

TEST(FixFallback, ARefusalIsBelievedOnlyOnceAChangeWasAcceptedAndOneFailureIsNot) {
  std::atomic<int> status = 400;
  std::atomic<int> failures = 0;
  FakeServer server([&](Peer& peer, const HttpMessage& asked) {
    const bool fails = contains(asked.body, "messages") && failures-- > 0;
    peer.send(fails ? http_answer(status == 400 ? "Missing `reasoning_content` field" : "Oops", status)
                    : http_answer(answer(assistant({call()}))));
  });
  const Served gateway(server.url(), {"--fix"});
  const auto attempts = [&](const std::string& body, int given_status, int given_failures) {
    status = given_status;
    failures = given_failures;
    const std::size_t before = server.requests().size();
    ask(gateway.url(), http_post(kChatPath, body));
    return server.requests().size() - before;
  };
  attempts(request({user()}), 400, 0);
  const std::string unknown = request({user(), assistant({call("other")}, ""), result("other")});
  EXPECT_EQ(attempts(unknown, 400, 100), 2);
  attempts(unknown, 400, 0);
  EXPECT_EQ(server.requests().back().body, unknown);

  const std::string known = request({user(), assistant({call()}, ""), result()});
  for (const int other_cause : {401, 429, 503}) EXPECT_EQ(attempts(known, other_cause, 1), 1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(attempts(known, 500, 1), 2);
    attempts(known, 500, 0);
    EXPECT_THAT(server.requests().back().body, HasSubstr("Look first."));
  }
  attempts(known, 500, 1);
  attempts(known, 500, 1);
  attempts(known, 500, 0);
  EXPECT_EQ(server.requests().back().body, known);
}

TEST(FixFallback, WorksTogetherWithCapturesOwnRetry) {
  Router router;
  const Served gateway(router.url(), {"--fix", "--raw", "auto", "--server", "vllm"});
  Dialogue dialogue{gateway};
  for (int turn = 0; turn < 3; ++turn) {
    router.take_bodies();
    ASSERT_TRUE(dialogue.go_on("vague"));
  }
  EXPECT_THAT(router.take_bodies(), testing::ElementsAre(HasSubstr("return_token_ids")));
}

TEST(FixFallback, WorksWithNative) {
  const FakeServer server([](Peer& peer, const HttpMessage& asked) {
    if (!contains(asked.head, "/v1/completions")) {
      peer.send(http_answer("{}", 404));
    } else if (contains(asked.body, "Long thought.")) {
      peer.send(http_answer(R"({"error":{"message":"The prompt is too long."}})", 400));
    } else {
      peer.send(kStreamHead);
      peer.send_chunk(R"(data: {"choices":[{"text":)" + json::quote("Long thought.</think>\n\n" + block(invoke())) +
                      R"(,"finish_reason":"stop"}]})" + "\n\n" + std::string(kDone));
      peer.send(kLastChunk);
    }
  });
  const Served gateway(server.url(), {"--fix", "--native"});
  Dialogue dialogue{gateway};
  dialogue.more = R"(,"thinking":{"type":"enabled"})";
  ASSERT_TRUE(dialogue.go_on("deepseek-v4-pro") && dialogue.go_on("deepseek-v4-pro"));
  EXPECT_TRUE(gateway.exchanges(2).back().withdrawn_for_size);
}

TEST(FixFallback, MessagesThatNoLongerAsksForThinkingGetsNoBlock) {
  Router router;
  const Served gateway(router.url(), {"--fix"});
  for (const bool was_asked_for : {false, true}) {
    Dialogue dialogue{gateway, Protocol::messages};
    if (was_asked_for) dialogue.more = R"(,"thinking":{"type":"enabled"})";
    dialogue.go_on("lenient");
    dialogue.more.clear();
    dialogue.go_on("lenient");
    EXPECT_NE(contains(router.take_bodies().back(), "thought"), was_asked_for);
  }
}

/// A dialogue whose client loses and edits turns, and what each of its turns may carry.
class RandomDialogue {
 public:
  RandomDialogue(const Served& gateway, Choices& choices)
      : dialogue_{gateway, kProtocols.at(choices.below(3))}, choices_(choices) {}

  std::string go_on(Router& router) {
    if (model_.empty() || choices_.below(4) == 1) {
      model_ = choices_.one_of({"strict", "lenient", "plain", "picky", "vague", "small", "strict-small", "small-inband",
                                "lenient-counting", "plain-counting"});
    }
    dialogue_.more = choices_.one_of({"", R"(,"stream":true)"});
    const std::size_t size = dialogue_.steps.size();
    const bool was_answered = dialogue_.go_on(model_);
    const Texts bodies = router.take_bodies();
    if (!was_answered && !objection_of_model(dialogue_.protocol, dialogue_.body))
      return "--fix broke " + dialogue_.body;
    if (bodies.size() > 8) return "too many attempts for " + dialogue_.body;
    for (const std::string& body : bodies) {
      if (!has_only_own_reasoning(body))
        return body + " has another turn's reasoning. The client sent " + dialogue_.body;
    }
    if (was_answered) edit(size);
    return "";
  }

 private:
  struct Given {
    std::string model;
    std::string reasoning;
    /// What the client has in its place, if that must stay.
    std::optional<std::string> own;
  };

  [[nodiscard]] bool has_only_own_reasoning(const std::string& body) const {
    return std::ranges::all_of(protocol::read_request(dialogue_.protocol, body).history,
                               [this](const HistoryEntry& entry) {
                                 if (entry->calls.empty()) return true;
                                 const Given& given = given_.at(entry->calls[0].id);
                                 const std::string& text = entry->reasoning.text;
                                 if (given.own) return text == *given.own;
                                 return text.empty() || text == given.reasoning.substr(0, 30) ||
                                        (text == given.reasoning && given.model == model_);
                               });
  }

  void edit(std::size_t index) {
    std::vector<Step>& steps = dialogue_.steps;
    Given given{model_, dialogue_.got.message.reasoning.text};
    const std::size_t change = choices_.below(12);
    if (change == 1) given.own = given.reasoning;
    if (change == 2) given.own = "thought *** " + given.reasoning.substr(30);
    if (change == 3) given.own = "(1) read it (done)";
    steps[index].reasoning = given.own;
    if (change == 4) steps[index].reasoning = given.reasoning.substr(0, 30);
    if (change == 5) {
      // The same call, from an exchange that the gateway did not see.
      steps[index].id = steps.back().id = "call_" + random_token(choices_.below(2) == 0 ? 24 : 8) + "z";
      given.reasoning.clear();
    }
    if (change == 6) steps.back().text = R"(cut \ud83d)";
    if (change == 7) steps.back() = {Step::Kind::user, "Stop."};
    if (change == 8) steps.push_back({Step::Kind::result, "late", "gone"});
    if (change == 9) steps.push_back({Step::Kind::user, "Go on."});
    given_[steps[index].id] = std::move(given);
  }

  Dialogue dialogue_;
  Choices& choices_;
  std::string model_;
  std::map<std::string, Given> given_;
};

TEST(FixFallback, WhatIsAcceptedWithoutItIsAcceptedWithItAndNoTurnGetsAnothersReasoning) {
  Router router;
  const Served gateway(router.url(), {"--fix"});
  for_all(300, [&](Choices& choices) {
    RandomDialogue dialogue(gateway, choices);
    for (int turn = 0; turn < 6; ++turn) {
      if (std::string fault = dialogue.go_on(router); !fault.empty()) return fault;
    }
    return std::string();
  });
  EXPECT_GT(gateway.metric(R"(repairs_total{kind="reasoning_restored"})"), 100);
}

}  // namespace
}  // namespace tooltrace::kit
