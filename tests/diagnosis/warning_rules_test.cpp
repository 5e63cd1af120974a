#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <string_view>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

trace::Note environment(std::string_view server, std::string_view version = "", std::string_view flags = "") {
  return {trace::Note::Kind::environment,
          fmt::format(R"({{"type":"environment","server":"{}","server_version":"{}","launch_flags":"{}"}})", server,
                      version, flags)};
}

trace::Exchange answered(const Texts& messages, std::string_view more = "") {
  return round_trip(request(messages, more), answer(say("assistant", "Done.")));
}

TEST(Warnings, AFieldThatThisVersionIsKnownToIgnore) {
  const trace::Exchange second = answered({user(), assistant({call()}), result()});
  EXPECT_EQ(outcome({environment("vllm", "0.20.1"), second}), "healthy: reasoning-unread?");
  for (const std::string_view version : {"0.15.0", "0.22.0", "0.1.dev9", ""})
    EXPECT_EQ(outcome({environment("vllm", version), second}), "healthy") << version;
  EXPECT_EQ(outcome({environment("ollama"), second}), "healthy: reasoning-unread?");
}

TEST(Warnings, AnotherNameIsNoFaultWhereTheServerIsKnownToReadIt) {
  const trace::Exchange first =
      round_trip(request({user()}), answer(assistant({call()}, R"(,"reasoning":"Look first.")")));
  const trace::Exchange second = answered({user(), assistant({call()}), result()});
  for (const std::string_view version : {"0.15.0", "0.36.0"})
    EXPECT_EQ(outcome({environment("vllm", version), first, second}), "healthy") << version;
  for (const std::string_view version : {"0.20.2", "0.1.dev9", ""})
    EXPECT_THAT(outcome({environment("vllm", version), first, second}), HasSubstr("reasoning-renamed?")) << version;
}

TEST(Warnings, ReasoningThatGoesBackAsAUserMessageIsOneFault) {
  const auto after = [](std::string_view inserted) -> std::vector<trace::Line> {
    return {round_trip(request({user()}), answer(assistant({call()}))),
            answered({user(), user(inserted), assistant({call()}, ""), result()})};
  };
  EXPECT_EQ(outcome(after("<thinking>Look first.</thinking>")), "healthy: reasoning-dropped?");
  EXPECT_THAT(diagnose(after("Look first.")).findings.at(0).summary, HasSubstr("as a user message"));
  EXPECT_EQ(outcome(after("Hurry.")), "healthy: reasoning-dropped? history-rewritten?");
}

TEST(Warnings, ATurnFromBeforeTheTraceBegan) {
  EXPECT_EQ(outcome({answered({user(), assistant({call()}, R"(,"reasoning":"a","reasoning_content":"a")"), result()})}),
            "healthy: reasoning-renamed?");
  for (const std::string_view twice : {R"({"arguments":{"path":"a"}})", R"("{\"path\":\"a\"}")"})
    EXPECT_EQ(outcome({answered({user(), assistant({call(kCallId, twice)}), result()})}), "healthy: replay-wrapped?");
  EXPECT_EQ(outcome({answered({user(), assistant({call(kCallId, R"({"path":"{}"})")}), result()})}), "healthy");
  EXPECT_EQ(outcome({answered({user(), say("assistant", block(invoke())), user("Go on.")})}),
            "healthy: markup-replayed?");
  EXPECT_EQ(outcome({answered({user(), say("assistant", "```\n" + block(invoke()) + "\n```"), user("Go on.")})}),
            "healthy");
}

TEST(Warnings, ARenamedOrWrappedCallIsSaidToBeSo) {
  const trace::Exchange first = round_trip(request({user()}), answer(assistant({call()})));
  const auto summary_with = [&](const std::string& replayed) {
    return diagnose({first, answered({user(), assistant({replayed}), result()})}).findings.at(0).summary;
  };
  EXPECT_THAT(summary_with(call(kCallId, R"({"path": "a.txt"})", "Read")), HasSubstr("another name"));
  EXPECT_THAT(summary_with(call(kCallId, R"({"arguments":{"path": "a.txt"}})")), HasSubstr("wrapped twice"));
}

TEST(Warnings, AnIdThatTheServerGivesAgain) {
  const std::string second = request({user(), assistant({call("call_0")}), result("call_0")});
  EXPECT_EQ(outcome({round_trip(second, answer(assistant({call("call_0", R"({"path":"b"})")})))}),
            "healthy: id-reissued?");
  EXPECT_EQ(outcome({round_trip(second, answer(assistant({call("call_1", R"({"path":"b"})")})))}), "healthy");
}

TEST(Warnings, TheFirstPlaceWhereTheCacheEnds) {
  const auto findings_after = [](std::string_view from, std::string_view to) {
    const Texts start = {say("system", "It is 10:00."), user(), assistant({call("old")}), result("old", "alpha")};
    Texts next = start;
    next.insert(next.end(), {assistant({call()}), result(kCallId, "beta")});
    trace::Exchange second = answered(next);
    replace_all(second.request, from, to);
    diagnosis::Findings findings = diagnose({round_trip(request(start), answer(assistant({call()}))), second}).findings;
    const auto missed = std::ranges::find(findings, diagnosis::Code::cache_missed, &diagnosis::Finding::code);
    return missed == findings.end() ? "" : missed->summary + missed->evidence[1].text;
  };
  EXPECT_THAT(findings_after("10:00", "10:01"), testing::AllOf(HasSubstr("the text of message 0"), HasSubstr("10:01")));
  EXPECT_THAT(findings_after(R"("name":"write")", R"("name":"edit")"), HasSubstr("at tool 1"));
  EXPECT_THAT(findings_after("alpha", "[cleared]"), HasSubstr("the result of message 3"));
  EXPECT_EQ(findings_after(R"("role":"user")", R"("role": "user", "cache_control": {})"), "");
}

TEST(Warnings, ASilenceInsideAStream) {
  const auto with_silence = [](int seconds) {
    const std::string start = chunk(R"({"content":"Do"})");
    trace::Exchange exchange =
        round_trip(request({user()}), start + chunk(R"({"content":"ne."})", "stop") + std::string(kDone));
    exchange.arrivals = {{std::chrono::seconds(90), start.size()},
                         {std::chrono::seconds(90 + seconds), exchange.answer.size() - start.size()}};
    exchange.duration = exchange.arrivals.back().after;
    return outcome({exchange});
  };
  EXPECT_EQ(with_silence(45), "healthy: stream-stalled?");
  EXPECT_EQ(with_silence(5), "healthy");
}

TEST(Warnings, WhatHostedDeepSeekIsKnownToRefuse) {
  trace::Exchange strict = answered({user()});
  replace_all(strict.request, R"("parameters")", R"("strict":true,"parameters")");
  EXPECT_EQ(outcome({environment("deepseek"), strict}), "healthy");
  strict.url = "https://api.deepseek.com/beta/chat/completions";
  EXPECT_EQ(outcome({environment("deepseek"), strict}), "healthy: known-refusal?");
  const trace::Exchange forced =
      round_trip(request({user()}, R"(,"tool_choice":"required")"), answer(assistant({call()})));
  EXPECT_EQ(outcome({environment("deepseek"), forced}), "healthy: known-refusal?");
  EXPECT_EQ(outcome({environment("vllm"), forced}), "healthy");
}

TEST(Warnings, ACallThatToolChoiceRulesOut) {
  const auto with_choice = [](std::string_view name) {
    return outcome({round_trip(
        request({user()}, fmt::format(R"(,"tool_choice":{{"type":"function","function":{{"name":"{}"}}}})", name)),
        answer(assistant({call()})))});
  };
  EXPECT_EQ(with_choice("write"), "healthy: choice-ignored?");
  EXPECT_EQ(with_choice("read"), "healthy");
}

TEST(Environments, AFindingKeepsTheServerThatAnsweredIt) {
  const trace::Exchange leak = round_trip(request({user()}), answer(say("assistant", block(invoke()))));
  const trace::Exchange other = answered({user("Other.")});
  for (const trace::Note& next : {environment("deepseek"), environment("vllm", "0.30.0")}) {
    const diagnosis::Verdict verdict = diagnose({environment("vllm", "0.20.1"), leak, next, other});
    EXPECT_EQ(verdict.environment.server + verdict.environment.server_version, "vllm0.20.1");
  }
  EXPECT_EQ(diagnose({environment("vllm"), leak, environment("vllm", "0.20.1"), other}).environment.server_version,
            "0.20.1");
  EXPECT_EQ(outcome({other, environment("vllm", "", "--port 1")}), "healthy: flag-missing?");
}

TEST(Warnings, LaunchFlagsThatAreMissingOrTooNew) {
  const std::string all = "--enable-auto-tool-choice --tool-call-parser=deepseek_v4 --reasoning_parser deepseek_v4";
  EXPECT_EQ(outcome({environment("vllm", "0.24.0", all), answered({user()})}), "healthy");
  EXPECT_EQ(outcome({environment("vllm", "0.13.0rc3", all), answered({user()})}), "healthy: flag-too-new?");
  EXPECT_THAT(
      diagnose({environment("vllm", "", "--enable-auto-tool-choice --tool-call-parser hermes"), answered({user()})})
          .findings.at(0)
          .summary,
      HasSubstr("lack --tool-call-parser deepseek_v4 --reasoning-parser deepseek_v4."));
  EXPECT_EQ(outcome({environment("vllm", "0.13.0"), answered({user()})}), "healthy");
}

TEST(KnownFaults, AMatchNeedsItsServerAndItsSignAndAVersionOnlyTempersIt) {
  const auto known_for = [](const trace::Note& running, const std::string& content) {
    std::string text;
    for (const diagnosis::Finding& finding :
         diagnose({running, round_trip(request({user()}), answer(say("assistant", content)))}).findings) {
      for (const diagnosis::KnownMatch& match : finding.known) text += match.text;
    }
    return text;
  };
  EXPECT_THAT(known_for(environment("vllm", "0.27.1"), invoke()),
              testing::AllOf(HasSubstr("This matches https://github.com/vllm-project/vllm/issues/48931"),
                             HasSubstr("pull/55954")));
  EXPECT_THAT(known_for(environment("vllm", "0.20.0"), block(invoke())),
              HasSubstr("This matches https://github.com/vllm-project/vllm/issues/40801"));
  EXPECT_THAT(known_for(environment("vllm", "0.30.0"), block(invoke())),
              testing::AllOf(HasSubstr("This resembles"), HasSubstr("a version is no proof")));
  EXPECT_EQ(known_for(environment("ollama"), invoke()), "");
  EXPECT_THAT(run({"explain", "wrapper-damaged"}).out, HasSubstr("48931"));
}

}  // namespace
}  // namespace tooltrace::kit
