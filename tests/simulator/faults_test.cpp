#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/loop.hpp"
#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_writer.hpp"

namespace tooltrace::kit {
namespace {

using experiment::tasks;

/// Sends what the fault needs to show, and gives the verdict's headline.
std::string diagnosed(std::string_view server, const std::string& fault, Protocol protocol, bool stream) {
  const Simulated simulated(server, {fault});
  const TempDir folder;
  experiment::Lab lab(
      {.upstream = simulated.url(),
       .server = {.idle_timeout = std::chrono::seconds(fault == "silence" || fault == "stall" ? 1 : 60)},
       .store = folder / "store.db",
       .captures_raw = true});
  const experiment::Manner manner{protocol, "deepseek-v4-pro", std::string(server)};
  const experiment::Variation variation{.stream = stream, .thinking = true, .max_tokens = 500};
  const std::vector<Message> history = {tasks()[0].prompt()};
  std::string body = manner.body(history, variation);
  if (fault == "markup-without-tools" || fault == "wrong-item-type") {
    const std::string_view tools = fault == "wrong-item-type" ? R"({"type":"custom","name":"read_text"})" : "";
    body = vary(protocol::write_request(protocol, "m", history, tools), protocol, variation, server);
  } else if (fault != "silence" && fault != "rate-limit") {
    return run_loop(lab, manner, tasks()[fault == "values-as-strings" ? 3 : 0], variation).verdict.headline();
  }
  lab.start(protocol, body, 0);
  return experiment::Trial::of(lab.next(std::chrono::seconds(60)).value().exchange, lab.environment())
      .verdict.headline();
}

class EveryFault : public testing::TestWithParam<std::size_t> {};

// Of the imitated servers, llama.cpp gives the raw completion on every protocol.
TEST_P(EveryFault, IsDiagnosedAtItsBoundaryOnEachProtocol) {
  const simulator::FaultEntry& fault = simulator::fault_table()[GetParam()];
  const std::string name(fault.name);
  const std::string expected = fault.boundary.empty() ? "healthy" : fmt::format("broken at {}", fault.boundary);
  for (const Protocol protocol : kProtocols) {
    if (name == "wrong-item-type" && protocol != Protocol::responses) continue;
    for (const bool stream : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, protocol {}, stream {}", name, static_cast<int>(protocol), stream));
      EXPECT_EQ(diagnosed("llama.cpp", name, protocol, stream), expected);
      if (protocol != Protocol::chat) continue;
      EXPECT_EQ(diagnosed("vllm", name, protocol, stream), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simulator, EveryFault, testing::Range<std::size_t>(0, simulator::fault_table().size()));

TEST(Simulator, FaultsThatLoseNoCallByThemselvesGiveTheirFinding) {
  const auto outcome_with = [](const std::string& fault, const std::string& body) {
    return outcome({round_trip(body, Simulated("vllm", {fault}).post(kChatPath, body).second)});
  };
  EXPECT_EQ(outcome_with("markup-under-none", request({user()}, R"(,"tool_choice":"none")")),
            "inconclusive at runtime or model or parser: markup-under-none");
  EXPECT_EQ(outcome_with("unknown-finish", request({user()})), "healthy: odd-finish-reason?");
  EXPECT_EQ(outcome_with("empty-delta-fields", request({user()}, R"(,"stream":true)")), "healthy: empty-delta-fields?");
}

std::string hits(const std::vector<std::string>& when, double rate, std::uint64_t seed,
                 const std::vector<std::string>& bodies) {
  const Simulated server("vllm", {"server-error"}, when, [&](simulator::Options& options) {
    options.plan.rate = rate;
    options.plan.seed = seed;
  });
  std::string marks;
  for (const std::string& body : bodies) marks += server.post(kChatPath, body).first == 500 ? 'x' : '.';
  return marks;
}

TEST(Simulator, AFaultHitsOnlyUnderItsConditions) {
  const std::vector<std::string> bodies = {request({user()}), request({user()}, R"(,"stream":true)"),
                                           request({user()}, R"(,"stream":true,"tool_choice":"required")"),
                                           request({user(std::string(30'000, 'a'))})};
  EXPECT_EQ(hits({"stream"}, 1, 0, bodies), ".xx.");
  EXPECT_EQ(hits({"stream", "auto"}, 1, 0, bodies), ".x..");
  EXPECT_EQ(hits({"context=9000"}, 1, 0, bodies), "...x");
  EXPECT_EQ(hits({"concurrency"}, 1, 0, bodies), "....");
}

TEST(Simulator, ARateIsSeeded) {
  const std::vector<std::string> bodies(200, request({user()}));
  const std::string first = hits({}, 0.3, 7, bodies);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(first, 'x')), 60, 20);
  EXPECT_EQ(hits({}, 0.3, 7, bodies), first);
  EXPECT_NE(hits({}, 0.3, 8, bodies), first);
}

TEST(Simulator, TheManualListsEveryFault) {
  EXPECT_THAT(read_file(source_dir() / "docs/simulator.md"),
              testing::HasSubstr(run({"simulate", "--list-faults", "--markdown"}).out));
  expect_refusal({"simulate", "--server", "vllm", "--fault", "leek"}, "--list-faults");
  expect_refusal({"simulate", "--server", "vllm", "--fault", "leak", "--rate", "30"}, "from 0 to 1");
  expect_refusal({"simulate", "--server", "vllm", "--when", "stream"}, "need a --fault");
}

}  // namespace
}  // namespace tooltrace::kit
