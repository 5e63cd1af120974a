#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "kit/wire.hpp"

namespace tooltrace::kit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

struct Probe {
  explicit Probe(Arguments arguments, const Arguments& environment = {}) {
    arguments.insert(arguments.begin(),
                     {"probe", "--json", "--store", folder / "store.db", "--output", folder / "run"});
    finished = run(arguments, environment);
  }

  /// Such as "pass: the same".
  [[nodiscard]] std::string row(std::size_t number, std::size_t column = 0) const {
    const json check = json::parse(finished.out)["checklist"][number - 1]["checks"][column];
    return check["status"].get<std::string>() + ": " + check["detail"].get<std::string>();
  }

  TempDir folder;
  Finished finished;
};

auto fails_with(std::string_view words) { return AllOf(testing::StartsWith("fail: "), HasSubstr(std::string(words))); }

TEST(Probe, FillsEveryRowForTwoServersOnEachProtocol) {
  const Simulated hosted("deepseek");
  const Simulated vllm("vllm");
  for (const std::string protocol : {"chat", "messages", "responses"}) {
    const Probe before({hosted.url(), vllm.url(), "--protocol", protocol});
    const Probe after({hosted.url(), vllm.url() + "/v1", "--protocol", protocol, "--baseline", before.folder / "run"});
    EXPECT_EQ(after.finished.status, 0) << after.finished.err;
    for (std::size_t number = 1; number <= 14; ++number) {
      for (const std::size_t column : {0U, 1U})
        EXPECT_THAT(after.row(number, column), testing::StartsWith("pass: ")) << number;
    }
    EXPECT_THAT(after.row(13, 0), HasSubstr("by a 400"));
    EXPECT_THAT(after.row(13, 1), HasSubstr("absent from the prompt"));
    EXPECT_EQ(contains(after.row(14, 0), "thinking off"), protocol != "messages");
    EXPECT_EQ(run({"repro", "check", after.folder / "run", "--store", after.folder / "store.db"}).status, 0);
  }
}

TEST(Probe, SaysWhatASwitchOfServersDoesToTheHistory) {
  EXPECT_THAT(Probe({Simulated("vllm").url(), Simulated("deepseek").url()}).row(10, 1),
              AllOf(HasSubstr("gets a 400"), HasSubstr("--fix does, it is carried")));
  EXPECT_THAT(Probe({Simulated("deepseek").url(), Simulated("ollama").url()}).row(10, 1),
              HasSubstr("loses its reasoning"));
}

TEST(Probe, EachRowFailsOnAServerWithItsFault) {
  const std::vector<std::tuple<std::size_t, std::string, std::string>> cases = {
      {2, "prompt-without-tools", "the rendered prompt lacks it"},
      {3, "leak", "broken at parser"},
      {4, "dropped-call", "no sound call"},
      {6, "drops-reasoning", "ignores reasoning (rendered prompt)"},
      {7, "repeated-ids", "two calls have the id call_0"},
      {8, "values-as-strings", "typed"},
      {9, "markup-without-tools", "tools-not-sent"},
      {10, "drops-reasoning", "loses its reasoning"},
      {13, "drops-reasoning", "absent from the prompt too"}};
  const Simulated hosted("deepseek");
  for (const auto& [number, fault, words] : cases) {
    const Probe probe({hosted.url(), Simulated("vllm", {fault}).url()});
    EXPECT_EQ(probe.finished.status, 1);
    EXPECT_THAT(probe.row(number, 0), testing::StartsWith("pass: "));
    EXPECT_THAT(probe.row(number, 1), fails_with(words)) << number;
  }
  EXPECT_THAT(Probe({Simulated("vllm", {"leak"}, {"auto"}).url()}).row(14), fails_with("only required works"));
}

/// A proxy that may change each request and answer.
FakeServer::Respond proxy_to(const Simulated& server, std::function<void(std::string&)> on_request,
                             std::function<void(int, std::string&)> on_answer) {
  return [&server, on_request = std::move(on_request), on_answer = std::move(on_answer)](Peer& peer,
                                                                                         const HttpMessage& incoming) {
    std::string body = incoming.body;
    on_request(body);
    auto [status, text] = server.post(split(incoming.head, ' ')[1], body);
    on_answer(status, text);
    peer.send(http_answer(text, status));
  };
}

TEST(Probe, Rows1And5FailWhereThinkingStaysOff) {
  const Simulated server("sglang");
  const FakeServer proxy(proxy_to(
      server, [](std::string& body) { replace_all(body, "chat_template_kwargs", "unknown"); },
      [](int, std::string&) {}));
  const Probe probe({proxy.url()});
  EXPECT_THAT(probe.row(1), fails_with("no reasoning came"));
  EXPECT_THAT(probe.row(5), fails_with("no reasoning"));
}

TEST(Probe, Row11FailsWhereErrorsHaveNoBody) {
  const Simulated server("deepseek");
  const FakeServer proxy(proxy_to(
      server, [](std::string&) {},
      [](int status, std::string& text) { text.resize(status == 400 ? 0 : text.size()); }));
  EXPECT_THAT(Probe({proxy.url()}).row(11), fails_with("without a body"));
}

TEST(Probe, Row12FailsForAnotherBaseUrl) {
  const Simulated first("vllm");
  const Probe before({first.url()});
  EXPECT_THAT(Probe({Simulated("vllm").url(), "--baseline", before.folder / "run/run.json"}).row(12),
              fails_with(first.url()));
}

TEST(Probe, FindsTheSwitchOfAServerThatIsNotRecognised) {
  const Simulated server("sglang");
  const FakeServer proxy(proxy_to(
      server, [](std::string&) {},
      [](int, std::string& text) {
        for (const std::string_view sign : {"owned_by", "matched_stop", "version"}) replace_all(text, sign, "hidden");
      }));
  EXPECT_THAT(Probe({proxy.url()}).row(1), HasSubstr(R"(pass: thinking is on by "chat_template_kwargs")"));
}

TEST(Probe, TheParserAloneIsTriedOnEachEngine) {
  const Probe probe({Simulated("vllm").url(), Simulated("sglang").url(), "--parser-only"});
  EXPECT_EQ(probe.row(6, 0), "pass: recovered");
  EXPECT_THAT(probe.row(9, 1), fails_with("not recovered"));
  EXPECT_EQ(probe.row(10, 0), "pass: recovered");
  EXPECT_THAT(probe.row(10, 1), HasSubstr("skip: this route splits off the reasoning"));
  EXPECT_THAT(probe.row(11, 1), fails_with("taken for a call"));
  const Probe no_parser({Simulated("vllm", {"leak"}).url(), "--parser-only"});
  EXPECT_THAT(no_parser.row(1), fails_with("not parsed"));
  EXPECT_THAT(no_parser.row(6), HasSubstr("skip: the control failed"));
  EXPECT_THAT(Probe({Simulated("deepseek").url(), "--parser-only"}).finished.err,
              HasSubstr("needs vLLM, SGLang or llama.cpp"));
}

TEST(Probe, KeepsNoSecretOfTheServersInformation) {
  const Simulated sglang("sglang");
  const FakeServer proxy(proxy_to(
      sglang, [](std::string& /*request*/) {},
      [](int /*status*/, std::string& answer) {
        replace_all(answer, R"("tool_call_parser")", R"("admin_api_key":"adm-0123456789","tool_call_parser")");
      }));
  for (const Arguments& arguments : {Arguments{proxy.url()}, Arguments{proxy.url(), "--parser-only"}}) {
    const Probe probe(arguments);
    const std::string stored = run({"traces", "export", "--all", "--store", probe.folder / "store.db"}).out;
    EXPECT_THAT(stored, HasSubstr("deepseekv4"));
    EXPECT_FALSE(contains(stored + read_file(probe.folder / "run/trace.jsonl"), "adm-0123456789"));
  }
}

TEST(Probe, ItsOtherFormatsKeepTracedTextAsText) {
  const FakeServer server(http_answer(R"({"error":{"message":"<b>|&\"\u001b[31m"}})", 500));
  const TempDir folder;
  const auto printed = [&](const std::string& format) {
    return run({"probe", server.url(), "--model", "m", "--store", folder / "s.db", "--format", format}).out;
  };
  EXPECT_THAT(printed("junit"), AllOf(HasSubstr("<failure message="), HasSubstr("&lt;b&gt;|&amp;&quot;")));
  EXPECT_THAT(printed("markdown"), HasSubstr(R"(\<b\>\|\&")"));
  EXPECT_THAT(printed("table"), AllOf(HasSubstr("✗"), testing::Not(HasSubstr("\x1b"))));
}

void expect_one_line(const Probe& probe, std::string_view words) {
  EXPECT_EQ(probe.finished.status, 2);
  EXPECT_THAT(probe.finished.err, HasSubstr(std::string(words)));
  EXPECT_EQ(std::ranges::count(probe.finished.err, '\n'), 1) << probe.finished.err;
  EXPECT_FALSE(fs::exists(probe.folder / "run/run.json"));
}

TEST(Probe, AServerThatCannotBeUsedGivesOneLine) {
  const std::string closed = Simulated("vllm").url();
  expect_one_line(Probe({closed}), "cannot reach");
  expect_one_line(Probe({"localhost:8000"}), "the URL must look like");
  expect_one_line(Probe({Simulated("vllm").url() + "/wrong"}), "lists no model");
  expect_one_line(Probe({Simulated("vllm").url() + "/wrong", "--model", "m"}), "answered 404");
  expect_one_line(Probe({Simulated("vllm", {"rate-limit"}).url()}), "rate limit");
  expect_one_line(Probe({Simulated("vllm", {"silence"}).url(), "--timeout", "1"}), "no answer within 1 s");
  expect_one_line(Probe({FakeServer([](Peer& peer, const HttpMessage&) { peer.sees_close(); }).url()}),
                  "no answer within 5 s");
  const Simulated locked("deepseek", {}, {}, [](simulator::Options& options) { options.key = "sk-right-key"; });
  expect_one_line(Probe({locked.url()}), "It needs a key");
  expect_one_line(Probe({locked.url(), "--api-key-env", "KEY"}), "KEY is not set");
  expect_one_line(Probe({locked.url(), "--api-key-env", "KEY"}, {"KEY=sk-wrong-key"}), "answered 401");
  const Probe keyed({locked.url(), "--api-key-env", "KEY"}, {"KEY=sk-right-key"});
  EXPECT_EQ(keyed.finished.status, 0);
  for (const auto& file : fs::recursive_directory_iterator(keyed.folder.path()))
    EXPECT_FALSE(file.is_regular_file() && contains(read_file(file.path()), "sk-right-key")) << file.path();
}

}  // namespace
}  // namespace tooltrace::kit
