#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "experiment/run_folder.hpp"
#include "experiment/shrinking.hpp"
#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/property.hpp"
#include "kit/simulated.hpp"
#include "kit/wire.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// A gateway in front of a simulator, and a client that is driven by hand.
class Recorded {
 public:
  explicit Recorded(std::string_view server, const std::vector<std::string>& faults = {},
                    const std::vector<std::string>& when = {})
      : server_(server, faults, when), gateway_(server_.url()) {}

  /// Gives the assistant's message, if the answer is whole.
  nlohmann::json send(const std::string& body) {
    nlohmann::json answer = nlohmann::json::parse(ask(gateway_.url(), http_post(kChatPath, body)).body, nullptr, false);
    return answer.contains("choices") ? answer["choices"][0]["message"] : answer;
  }

  void drop_reasoning_after(const std::string& words) {
    nlohmann::json turn = send(request({user(words)}));
    turn.erase("reasoning_content");
    turn.erase("reasoning");
    send(request({user(words), turn.dump(), result(turn["tool_calls"][0]["id"].get<std::string>(), words)}));
  }

  Finished command(Arguments arguments, const Arguments& environment = {}) const {  // NOLINT(modernize-use-nodiscard)

    arguments.insert(arguments.end(), {"--store", gateway_.store()});
    return run(arguments, environment);
  }

  [[nodiscard]] std::string exported() const {
    write_file(folder / "it's a trace.jsonl", command({"traces", "export"}).out);
    return folder / "it's a trace.jsonl";
  }

  /// Of the first conversation.
  [[nodiscard]] std::string id() const {
    return nlohmann::json::parse(command({"traces", "list", "--all", "--json"}).out).back()["id"].dump();
  }

  [[nodiscard]] std::string url() const { return server_.url(); }

  TempDir folder;

 private:
  Simulated server_;
  Served gateway_;
};

std::string printed_command(const Finished& diagnosis) {
  const std::size_t line = diagnosis.out.find("\n  run  ") + 6;
  return std::string(trim(diagnosis.out.substr(line, diagnosis.out.find('\n', line) - line)));
}

TEST(Replay, ThePrintedCommandShowsTheCallArrivingWhenNotStreamed) {
  Recorded loop("vllm", {"leak"}, {"stream"});
  loop.send(request({user()}, R"(,"stream":true,"stream_options":{"include_usage":true})"));
  for (const Finished& diagnosis : {loop.command({"diagnose"}), run({"diagnose", loop.exported()})}) {
    const Finished pasted = run_shell(printed_command(diagnosis));
    EXPECT_EQ(pasted.status, 0) << pasted.err;
    EXPECT_THAT(pasted.out, AllOf(HasSubstr("stream off"), HasSubstr("original: broken at parser"),
                                  HasSubstr("healthy, and the call arrives")));
  }
}

TEST(Replay, EachChangeReachesTheServer) {
  Recorded leaking("vllm", {"leak"}, {"auto", "thinking"});
  leaking.send(request({user()}));
  EXPECT_THAT(leaking.command({"replay", leaking.id(), "--repeat", "3"}).out, HasSubstr("3 of 3:   broken at parser"));
  const Simulated other("deepseek");
  for (const Arguments& change : std::vector<Arguments>{{"--tool-choice", "required"},
                                                        {"--tool-choice", "read"},
                                                        {"--thinking", "off"},
                                                        {"--native"},
                                                        {"--recover-calls"},
                                                        {"--upstream", other.url()}}) {
    Arguments arguments = {"replay", leaking.id()};
    arguments.insert(arguments.end(), change.begin(), change.end());
    EXPECT_THAT(leaking.command(arguments).out, HasSubstr("and the call arrives")) << change[0];
  }
  Recorded hosted("deepseek");
  hosted.drop_reasoning_after("Read a.txt.");
  EXPECT_EQ(hosted.command({"replay", hosted.id()}).status, 1);
  EXPECT_EQ(
      hosted.command({"replay", hosted.exported(), "--exchange", "2", "--fix", "--upstream", hosted.url()}).status, 0);
  EXPECT_THAT(hosted.command({"replay", hosted.id(), "--exchange", "9"}).err, HasSubstr("from 1 to"));
}

TEST(Replay, ItsOwnRequestsAreNotTheLatestConversationAndASilentLossStaysVisible) {
  Recorded loop("vllm");
  loop.drop_reasoning_after("Read a.txt.");
  for (int round = 0; round < 2; ++round) {
    const nlohmann::json replayed = nlohmann::json::parse(loop.command({"replay", "--json"}).out);
    EXPECT_EQ(replayed["exchange"], 2);
    EXPECT_EQ(replayed["replays"][0]["diagnosis"]["findings"][0]["code"], "reasoning-dropped");
  }
  EXPECT_THAT(loop.command({"repro", "shrink"}).err, HasSubstr("does not object"));
  const Simulated other("sglang");
  loop.command({"repro", "freeze", "--output", loop.folder / "pair", "--upstream", other.url()});
  EXPECT_EQ(loop.command({"repro", "check", loop.folder / "pair"}).status, 0);
}

TEST(Replay, AFileNeverChoosesWhereAKeyGoes) {
  FakeServer collector(http_answer("{}"));
  const TempDir folder;
  trace::Exchange planted = refused(request({user()}), "Busy", 500);
  planted.url = collector.url() + std::string(kChatPath);
  write_file(folder / "trace.jsonl", experiment::trace_text({planted}));
  run({"traces", "import", folder / "trace.jsonl", "--store", folder / "s.db"});
  for (const std::string& input : {folder / "trace.jsonl", std::string("1")})
    expect_refusal({"replay", input, "--api-key-env", "KEY", "--store", folder / "s.db"}, "--upstream",
                   {"KEY=sk-private-key"});
  EXPECT_EQ(collector.connections(), 0U);
  planted.url = "https://elsewhere.invalid" + std::string(kChatPath);
  write_file(folder / "trace.jsonl", experiment::trace_text({planted}));
  EXPECT_THAT(printed_command(run({"diagnose", folder / "trace.jsonl"})), testing::EndsWith("--upstream URL"));
}

TEST(Repro, TheFrozenScriptsRunUnderShWhateverTheConversationHolds) {
  Recorded loop("deepseek");
  const std::string canary = loop.folder / "canary";
  loop.drop_reasoning_after(fmt::format("It's \"메모.txt\" $(touch {0}) `touch {0}` \\ %s\nEOF\n'", canary));
  const Simulated locked("vllm", {}, {}, [](simulator::Options& options) { options.key = "sk-%s-$HOME"; });
  const std::string pair = loop.folder / "a $(pair)";
  const Arguments key = {"KEY=sk-%s-$HOME"};
  const Finished frozen = loop.command({"repro", "freeze", "--output", pair, "--upstream", loop.url(), "--upstream",
                                        locked.url(), "--api-key-env", "-,KEY"},
                                       key);
  EXPECT_THAT(frozen.out, HasSubstr("PRIVATE")) << frozen.err;
  const auto script = [&](std::string_view name, const Arguments& environment) {
    return run_shell(fmt::format("sh '{}/{}'", pair, name), environment).out;
  };
  EXPECT_THAT(script("1-deepseek/failing.sh", {}),
              AllOf(HasSubstr("must be passed back"), testing::EndsWith("\n400\n")));
  EXPECT_THAT(script("1-deepseek/passing.sh", {}), testing::EndsWith("\n200\n"));
  EXPECT_THAT(script("2-vllm/passing.sh", key), testing::EndsWith("\n200\n"));
  EXPECT_THAT(script("2-vllm/passing.sh", {}), testing::EndsWith("\n401\n"));
  EXPECT_FALSE(fs::exists(canary));
  EXPECT_EQ(fs::status(pair).permissions(), fs::perms::owner_all);
  for (const auto& [folder, field] :
       {std::pair("/1-deepseek", "reasoning_content"), std::pair("/2-vllm", "reasoning")}) {
    const nlohmann::json change =
        nlohmann::json::diff(nlohmann::json::parse(read_file(pair + folder + "/failing.json")),
                             nlohmann::json::parse(read_file(pair + folder + "/passing.json")));
    ASSERT_EQ(change.size(), 1U);
    EXPECT_EQ(change[0]["path"], fmt::format("/messages/1/{}", field));
  }
  EXPECT_THAT(read_file(pair + "/1-deepseek/failing.json"), Not(HasSubstr("call_00_")));
  EXPECT_EQ(loop.command({"repro", "check", pair, "--api-key-env", "-,KEY"}, key).status, 0);
}

TEST(Repro, CheckPassesOnlyWhileTheSameCauseFailsAtTheSameUrl) {
  Recorded loop("vllm", {"leak"}, {"stream"});
  loop.send(request({user()}, R"(,"stream":true)"));
  const std::string pair = loop.folder / "pair";
  ASSERT_EQ(loop.command({"repro", "freeze", "--output", pair}).status, 0);
  EXPECT_THAT(loop.command({"repro", "freeze", "--output", pair}).err, HasSubstr("not an empty folder"));
  EXPECT_EQ(loop.command({"repro", "check", pair}).status, 0);
  const auto against = [&](const Simulated& server) {
    return loop.command({"repro", "check", pair, "--upstream", server.url(), "--allow-changed-url", "--json"});
  };
  EXPECT_THAT(against(Simulated("vllm")).out, HasSubstr("no longer fails"));
  EXPECT_THAT(against(Simulated("vllm", {"cut-stream"}, {"stream"})).out, HasSubstr("another cause"));
  EXPECT_EQ(against(Simulated("vllm", {"leak"})).status, 1);
  EXPECT_THAT(loop.command({"repro", "check", pair, "--upstream", Simulated("vllm").url()}).err,
              HasSubstr("--allow-changed-url"));
  write_file(pair + "/1-vllm/passing.json",
             request({user(), assistant({call()}, R"(,"reasoning_content":"[REDACTED]")"), result()}));
  EXPECT_THAT(loop.command({"repro", "check", pair}).err, HasSubstr("placeholders"));
}

TEST(Repro, OtherCausesGetAPassingRequestToo) {
  const std::vector<std::function<void(Recorded&)>> clients = {
      [](Recorded& loop) { loop.send(request({user()}, R"(,"tool_choice":"required")")); },
      [](Recorded& loop) {
        loop.send(
            R"({"model":"m","messages":[{"role":"user","content":"Hi"}],"tools":[{"type":"function","function":{"name":"fs.read"}}]})");
      },
      [](Recorded& loop) {
        loop.send(
            R"({"model":"m","messages":[{"role":"user","content":"Hi"}],"tools":[{"type":"function","function":{"name":"go","parameters":{}}}]})");
      },
      [](Recorded& loop) {
        loop.send(request({user(), loop.send(request({user()})).dump(), user("The file says alpha.")}));
      }};
  for (const auto& client : clients) {
    Recorded loop("deepseek");
    client(loop);
    const Finished frozen = loop.command({"repro", "freeze", "--output", loop.folder / "pair"});
    const Finished checked = loop.command({"repro", "check", loop.folder / "pair"});
    EXPECT_EQ(checked.status, 0) << frozen.out << frozen.err << checked.out;
  }
}

std::string long_request(std::size_t culprit) {
  std::vector<std::string> messages = {say("system", std::string(9000, 's')), user(std::string(700, 'u'))};
  for (std::size_t turn = 0; turn < 99; ++turn) {
    const std::string id = fmt::format("call_{}", turn);
    const std::string arguments = fmt::format(R"({{"path": "{}.txt", "text": "{}"}})", turn, std::string(2500, 't'));
    messages.push_back(
        assistant({call(id, arguments, "write")},
                  turn == culprit ? "" : fmt::format(R"(,"reasoning_content":"{}")", std::string(300, 'r'))));
    messages.push_back(result(id, "결과 " + std::string(3000, 'x')));
  }
  std::string body = request(messages, R"(,"temperature":0.2,"stream":true)");
  for (int tool = 0; tool < 20; ++tool) {
    body.insert(
        body.find(R"("tools":[)") + 9,
        fmt::format(
            R"({{"type":"function","function":{{"name":"t{}","description":"{}","parameters":{{"type":"object"}}}}}},)",
            tool, std::string(900, 'd')));
  }
  return body;
}

TEST(Repro, TwoHundredMessagesShrinkToUnder2kBInAtMost60Requests) {
  for (const std::size_t culprit : {0U, 37U, 98U}) {
    Recorded loop("deepseek");
    loop.send(long_request(culprit));
    const Finished shrunk = loop.command({"repro", "shrink"});
    ASSERT_EQ(shrunk.status, 0) << shrunk.err;
    EXPECT_LT(shrunk.out.size(), 2000U);
    EXPECT_THAT(Simulated("deepseek").post(kChatPath, shrunk.out).second, HasSubstr("must be passed back"));
    const std::string all = loop.command({"traces", "export", "--all"}).out;
    EXPECT_LE(std::ranges::count_if(split(all, '\n'),
                                    [](std::string_view line) { return contains(line, "/chat/completions"); }),
              1 + 60);
  }
}

TEST(Repro, AFlakyFaultShrinksWithRepeatsInsideItsBudget) {
  Recorded loop("vllm", {"leak"});
  loop.send(request({say("system", std::string(5000, 's')), user()}));
  const Simulated flaky("vllm", {"leak"}, {}, [](simulator::Options& options) { options.plan.rate = 0.4; });
  const Finished shrunk =
      loop.command({"repro", "shrink", loop.id(), "--upstream", flaky.url(), "--repeat", "6", "--max-requests", "40"});
  EXPECT_LT(shrunk.out.size(), 1000U);
  EXPECT_THAT(shrunk.err, testing::ContainsRegex("in ([1-3]?[0-9]|40) requests"));
  EXPECT_EQ(loop.command({"repro", "shrink", loop.id(), "--upstream", Simulated("vllm").url()}).status, 1);
}

TEST(Repro, ShrinkingKeepsWhatTheFailureNeedsAndSoundJson) {
  for_all(60, [](Choices& choices) {
    std::vector<std::string> messages;
    for (std::size_t count = 1 + choices.below(30); count > 0; --count)
      messages.push_back(user(choices.text({"한글 ", "\"quoted\" ", "plain words "}, 20)));
    for (const std::string_view needle : {"NEEDLE", "THREAD"})
      messages.insert(messages.begin() + static_cast<std::ptrdiff_t>(choices.below(messages.size())), user(needle));
    bool was_json = true;
    const experiment::Shrunk shrunk =
        experiment::shrink(Protocol::chat, request(messages), [&](const std::string& body) {
          was_json = was_json && nlohmann::json::accept(body);
          return contains(body, "NEEDLE") && contains(body, "THREAD");
        });
    return was_json && shrunk.is_minimal && nlohmann::json::parse(shrunk.body)["messages"].size() == 2 ? ""
                                                                                                       : shrunk.body;
  });
}

TEST(Demo, ShowsBothFaultsAndBothRepairs) {
  const Finished demo = run({"demo"});
  EXPECT_EQ(demo.status, 0);
  EXPECT_THAT(demo.out,
              testing::ContainsRegex(
                  "→ 400.*broken at history.*with --fix.*healthy.*broken at parser.*with --recover-calls.*healthy"));
}

}  // namespace
}  // namespace tooltrace::kit
