#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "net/client.hpp"
#include "protocol/answer_reader.hpp"
#include "servers/fingerprint.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Simulator, EachServerIsRecognisedByItsAnswers) {
  for (const std::string_view name : simulator::kServers) {
    const Simulated server(name);
    EXPECT_EQ(servers::identify_by_answer({}, server.post(kChatPath, request({user()})).second, false).server, name);
    EXPECT_EQ(
        servers::identify_by_answer({}, server.post(kChatPath, request({user()}, R"(,"stream":true)")).second, true)
            .server,
        name);
  }
}

TEST(Simulator, HostedDeepSeekTellsTheFirstFaultInItsOrder) {
  const Simulated hosted("deepseek");
  std::string body = request({user(), assistant({call()}, "")}, R"(,"tool_choice":"required","n":2)");
  replace_all(body, R"("name":"write")", R"("name":"fs.write")");
  const std::vector<std::array<std::string, 3>> steps = {
      {"string does not match pattern", "fs.write", "write"},
      {"insufficient tool messages", R"(}}]}],"tools")", "}}]}," + result() + R"(],"tools")"},
      {"`reasoning_content` in the thinking mode", R"("content":"",)", R"("content":"","reasoning_content":"",)"},
      {"Thinking mode does not support this tool_choice", R"("tool_choice":"required")", R"("tool_choice":"auto")"},
      {"Invalid n value", R"("n":2)", R"("n":1)"}};
  for (const auto& [words, fault, cure] : steps) {
    EXPECT_THAT(hosted.post(kChatPath, body), testing::Pair(400, HasSubstr(words)));
    replace_all(body, fault, cure);
  }
  EXPECT_EQ(hosted.post(kChatPath, body).first, 200);
}

TEST(Simulator, ItCallsOnlyAToolThatReadsAndFillsItsSchema) {
  const auto calls_for = [](std::string_view name, std::string_view properties) {
    const std::string body = fmt::format(
        R"({{"messages":[{}],"tools":[{{"type":"function","function":{{"name":"{}","parameters":{{"type":"object","required":["a","b"],"properties":{}}}}}}}]}})",
        user(), name, properties);
    return protocol::read_whole(Protocol::chat, Simulated("vllm").post(kChatPath, body).second).message.calls;
  };
  for (const std::string_view name : {"search_replace", "read_and_delete", "list_purge", "bash"})
    EXPECT_TRUE(calls_for(name, "{}").empty()) << name;
  EXPECT_EQ(
      calls_for(
          "get_row",
          R"({"a":{"type":"integer","exclusiveMinimum":5,"multipleOf":7},"b":{"type":"string","pattern":"^[0-9]+$"}})")
          .at(0)
          .arguments,
      R"({"a": 7, "b": "1"})");
}

TEST(Simulator, StrictToolsAreCheckedUnderBetaOnly) {
  std::string body = request({user()});
  replace_all(body, R"("parameters")", R"("strict":true,"parameters")");
  EXPECT_THAT(Simulated("deepseek").post("/beta/chat/completions", body).second,
              HasSubstr("Required properties must match all properties"));
  EXPECT_EQ(Simulated("deepseek").post(kChatPath, body).first, 200);
}

TEST(Simulator, EachServerWordsItsOwnErrors) {
  const std::string cut = request({user(), assistant({call(kCallId, R"({"path": ")")}), result()});
  EXPECT_THAT(Simulated("sglang").post(kChatPath, request({user(), result()})),
              testing::Pair(400, testing::StartsWith(R"({"object":"error","message":"Messages with role 'tool')")));
  EXPECT_THAT(Simulated("llama.cpp").post(kChatPath, cut),
              testing::Pair(500, HasSubstr("Failed to parse tool call arguments")));
  EXPECT_THAT(Simulated("ollama").post(kChatPath, cut), testing::Pair(400, HasSubstr("invalid tool call arguments")));
  const std::string dropped = request({user(), assistant({call()}, ""), result()});
  EXPECT_EQ(outcome({round_trip(dropped, Simulated("openrouter").post(kChatPath, dropped).second, 400)}),
            "broken at history: reasoning-missing");
}

TEST(Simulator, UsageComesWhereEachServerPutsIt) {
  const std::string plain = request({user()}, R"(,"stream":true)");
  const std::string asking = request({user()}, R"(,"stream":true,"stream_options":{"include_usage":true})");
  EXPECT_THAT(Simulated("vllm").post(kChatPath, plain).second, Not(HasSubstr("usage")));
  EXPECT_THAT(Simulated("vllm").post(kChatPath, asking).second, HasSubstr(R"("choices":[],"usage")"));
  EXPECT_THAT(Simulated("deepseek").post(kChatPath, asking).second,
              testing::AllOf(HasSubstr(R"("usage":null)"), Not(HasSubstr(R"("choices":[])"))));
}

TEST(Simulator, NativeModeCanUseItsPlainCompletions) {
  const Simulated server("vllm", {"leak"});
  const Served gateway(server.url(), {"--native"});
  const Headers none;
  const net::Incoming answer =
      net::fetch({"POST", gateway.url() + std::string(kChatPath), none, request({user()})}, {.bypass_proxy = true});
  EXPECT_THAT(protocol::read_whole(Protocol::chat, answer.body).message.calls,
              testing::ElementsAre(testing::Field(&Call::name, "read")));
}

TEST(Simulator, ARecordingIsServedByteForByteWithItsRetries) {
  const std::string first = request({user()});
  const std::string second = request({user(), assistant({call()}), result()});
  const std::vector<trace::Exchange> recorded = {refused(first, "Busy", 503),
                                                 round_trip(first, answer(assistant({call()}))),
                                                 round_trip(second, answer(say("assistant", "Done.")))};
  const Simulated server("deepseek", {}, {}, [&](simulator::Options& options) {
    options.playback = std::make_shared<simulator::Playback>();
    for (const trace::Exchange& each : recorded) options.playback->add(each);
  });
  for (const trace::Exchange& each : recorded)
    EXPECT_EQ(server.post(kChatPath, each.request), std::pair(*each.status, each.answer));
  EXPECT_EQ(server.post(kChatPath, request({user("Other words."), assistant({call()}), result()})).second,
            recorded[2].answer);
  EXPECT_THAT(server.post(kChatPath, request({user()}, R"(,"stream":true)")),
              testing::Pair(404, HasSubstr("The recording has no answer")));
}

}  // namespace
}  // namespace tooltrace::kit
