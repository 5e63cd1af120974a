#include <gmock/gmock.h>
#include <csignal>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "experiment/run_folder.hpp"
#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "kit/wire.hpp"
#include "support/shell.hpp"

namespace tooltrace::kit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::function<void(simulator::Options&)> at_rate(double rate, int latency = 0) {
  return [=](simulator::Options& options) {
    options.plan.rate = rate;
    options.latency = std::chrono::milliseconds(latency);
  };
}

class Matrix : public testing::Test {
 protected:
  [[nodiscard]] Arguments command(const std::string& url, Arguments flags) const {
    flags.insert(flags.begin(), {"matrix", url, "--context", "4000", "--store", folder / "store.db"});
    return flags;
  }

  json result(const std::string& url, Arguments flags = {}) {
    flags.emplace_back("--json");
    last = run(command(url, flags), {"PATH=/usr/bin:/bin"});
    return json::parse(last.out.empty() ? json(last.err).dump() : last.out);
  }

  static json cell(const json& result, const std::string& name) {
    return *std::ranges::find(result.at("cells"), json(name), [](const json& each) { return each["name"]; });
  }

  TempDir folder;
  Finished last;
};

TEST_F(Matrix, NamesTheFactorUnderWhichAFaultIsPlanted) {
  for (const auto& [condition, factor] : {std::pair("stream", "stream"),
                                          {"auto", "tool_choice"},
                                          {"context=3000", "context"},
                                          {"concurrency", "concurrency"}}) {
    const json found = result(
        Simulated("vllm", {"leak"}, {condition}, at_rate(0.3, condition == std::string("concurrency") ? 10 : 0)).url());
    EXPECT_EQ(found["implicated"], json::array({factor})) << found;
    EXPECT_EQ(last.status, 1);
    EXPECT_NEAR(cell(found, "context")["prompt_tokens"].get<double>(), 4000, 400);
  }
  const Simulated sound("vllm");
  const json against = result(sound.url(), {"--against", Simulated("vllm", {"broken-markup"}, {}, at_rate(0.3)).url()});
  EXPECT_EQ(against["implicated"], json::array({"against"}));
  EXPECT_EQ(cell(against, "against")["by_boundary"]["model"]["count"], cell(against, "against")["lost"]["count"]);
  write_file(folder / "agent.json", request({user()}, R"(,"stream":true)"));
  EXPECT_EQ(result(Simulated("vllm", {"leak"}, {"tools=2"}, at_rate(0.3)).url(),
                   {"--from", folder / "agent.json"})["implicated"],
            json::array({"agent"}));
}

TEST_F(Matrix, SaysWhatItCouldHaveShownWhereThereIsNoEvidence) {
  const Simulated server("llama.cpp");
  const Finished finished = run(command(server.url(), {}));
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.err, HasSubstr("5 cells × 50 repeats: 250 requests"));
  EXPECT_THAT(finished.out, testing::ContainsRegex(
                                "stream: no evidence .*can[ \n]+miss[ \n]+a[ \n]+rate[ \n]+below[ \n]+[12][0-9]%"));
  EXPECT_THAT(run(command(server.url(), {"--repeat", "2", "--format", "csv"})).out,
              HasSubstr("\r\nstream,all,0,2,0,0,0.841886,"));
}

TEST_F(Matrix, WhereRequiredStopsThinkingItIsSetAgainstThatControl) {
  const json found =
      result(Simulated("deepseek", {"leak"}, {"thinking"}).url(), {"--factors", "tool_choice", "--repeat", "12"});
  EXPECT_EQ(found["effects"][0]["control"], "thinking_off");
  EXPECT_EQ(cell(found, "baseline")["lost"]["count"], 12);
  EXPECT_EQ(found["implicated"], json::array());
}

TEST_F(Matrix, CrossingShowsAFaultThatNeedsTwoFactors) {
  const Simulated server("vllm", {"leak"}, {"stream", "context=3000"}, at_rate(0.5));
  EXPECT_EQ(result(server.url(), {"--repeat", "30"})["implicated"], json::array());
  EXPECT_EQ(result(server.url(), {"--repeat", "30", "--cross", "stream,context"})["implicated"],
            json::array({"stream", "context"}));
}

TEST_F(Matrix, ARateLimitOrARefusedSettingIsNoLostCall) {
  const json limited = result(Simulated("vllm", {"rate-limit"}, {"stream"}, at_rate(0.4)).url(), {"--repeat", "30"});
  EXPECT_GT(cell(limited, "stream")["rate_limited"], 4);
  EXPECT_EQ(last.status, 0);
  const json refused = result(Simulated("vllm", {"context-limit"}, {"context=2000"}).url());
  EXPECT_EQ(cell(refused, "context")["refused"], 3);
  EXPECT_THAT(refused["conclusions"].dump(), HasSubstr("context was not tested"));
  EXPECT_EQ(last.status, 0);
}

TEST_F(Matrix, TrialsAreInterleavedAndPairedAndConcurrencyComesLast) {
  result(Simulated("vllm").url(),
         {"--repeat", "6", "--concurrency", "3", "--factors", "stream,concurrency", "--output", folder / "run"});
  std::vector<json> seeds;
  for (const trace::Line& line : parse_trace(read_file(folder / "run/trace.jsonl"))) {
    const auto* exchange = std::get_if<trace::Exchange>(&line);
    if (exchange != nullptr && exchange->raw) seeds.push_back(json::parse(exchange->request)["seed"]);
  }
  ASSERT_EQ(seeds.size(), 18U);
  for (std::size_t round = 0; round < 6; ++round) EXPECT_EQ(seeds[2 * round], seeds[(2 * round) + 1]);
  EXPECT_EQ(std::set(seeds.begin(), seeds.begin() + 12), std::set(seeds.begin() + 12, seeds.end()));
  EXPECT_EQ(std::set(seeds.begin(), seeds.end()).size(), 6U);
}

TEST_F(Matrix, KeepsToItsBudgetAndGoesOnAfterCtrlC) {
  const Simulated server("vllm", {}, {}, at_rate(1, 5));
  const Served witness(server.url());
  const auto sent = [&] {
    return std::ranges::count_if(witness.exchanges(),
                                 [](const trace::Exchange& each) { return each.protocol().has_value(); });
  };
  const Arguments flags = {"--factors", "stream", "--repeat", "100"};
  EXPECT_EQ(result(witness.url(), {"--factors", "stream", "--repeat", "100", "--max-requests", "21"})["finished"],
            false);
  EXPECT_EQ(sent(), 20);
  Child interrupted(command(witness.url(), flags));
  interrupted.await_log("going on with");
  while (sent() < 30) {
  }
  const Finished stopped = interrupted.stop(SIGINT);
  EXPECT_EQ(stopped.status, 130);
  EXPECT_THAT(stopped.out, HasSubstr("baseline"));
  const json whole = result(witness.url(), flags);
  EXPECT_EQ(whole["finished"], true);
  EXPECT_EQ(cell(whole, "stream")["lost"]["total"], 100);
  EXPECT_LE(sent(), 201);
}

TEST_F(Matrix, ARealAgentThatDropsItsCallsIsImplicated) {
  const std::string agent = "sh -c " + shell_word("curl -s $OPENAI_BASE_URL/chat/completions -d " +
                                                  shell_word(request({user()}, R"(,"stream":true)")));
  const json found = result(Simulated("vllm").url(), {"--factors", "none", "--repeat", "6", "--agent", agent});
  EXPECT_EQ(found["implicated"], json::array({"agent"})) << found;
  EXPECT_EQ(cell(found, "agent")["by_boundary"]["harness"]["count"], 6);
  EXPECT_EQ(found["effects"][1]["control"], "stream");
}

TEST_F(Matrix, TwoHundredAndFiftySixStreamsAreOpenAtOnce) {
  const json found =
      result(Simulated("vllm", {"leak"}, {"stream", "concurrency=256"}, at_rate(1, 1500)).url(),
             {"--factors", "none", "--cross", "stream,concurrency", "--concurrency", "256", "--repeat", "1"});
  EXPECT_GT(cell(found, "stream+concurrency")["lost"]["count"], 0);
  EXPECT_EQ(cell(found, "stream+concurrency")["lost"]["total"], 256);
}

class Compare : public Matrix {
 protected:
  json between(const std::string& fault, const std::string& second_environment) {
    const std::string common =
        R"({"model_revision":"r1","tokenizer_revision":"t1","launch_flags":"--jinja -m a.gguf --port 1","artifact_sha256":"aaa"})";
    write_file(folder / "a.json", common);
    write_file(folder / "b.json", common + second_environment);
    const std::string name = folder / std::to_string(++runs);
    result(Simulated("llama.cpp").url(),
           {"--factors", "none", "--repeat", "10", "--output", name + "a", "--environment", folder / "a.json"});
    result(Simulated("llama.cpp", fault.empty() ? Texts{} : Texts{fault}).url(),
           {"--factors", "none", "--repeat", "10", "--output", name + "b", "--environment", folder / "b.json"});
    return json::parse(run({"compare", name + "a", name + "b", "--json"}).out);
  }

  int runs = 0;
};

TEST_F(Compare, BlamesTheArtifactOnlyForARawDifferenceWithAllElseFixed) {
  const std::string other = R"({"artifact_sha256":"bbb","launch_flags":"--port=2 -m b.gguf --jinja"})";
  const json blamed = between("missing-wrapper", other);
  EXPECT_EQ(blamed["first_difference"], "raw");
  EXPECT_EQ(blamed["blames_artifact"], true) << blamed;
  const json confounded = between("missing-wrapper", other + R"({"launch_flags":"--jinja --draft 4"})");
  EXPECT_EQ(confounded["differs"], json::array({"flags"}));
  EXPECT_EQ(confounded["blames_artifact"], false);
  const json unsure = between("missing-wrapper", other + R"({"model_revision":""})");
  EXPECT_EQ(unsure["unknown"], json::array({"model_revision"}));
  EXPECT_EQ(unsure["blames_artifact"], false);
  const json parser = between("leak", other);
  EXPECT_THAT(parser["conclusions"].dump(), HasSubstr("The parser path, not the bit width"));
  EXPECT_EQ(parser["blames_artifact"], false);
  EXPECT_EQ(between("", other)["first_difference"], "none");
  expect_refusal({"compare", folder / "1a"}, "--against");
}

}  // namespace
}  // namespace tooltrace::kit
