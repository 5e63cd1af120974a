#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "report/issue.hpp"
#include "trace/format.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string file_of(const TempDir& folder, const std::vector<trace::Line>& lines) {
  std::string text;
  for (const trace::Line& line : lines) text += trace::write_line(line) + "\n";
  write_file(folder / "in.jsonl", text);
  return folder / "in.jsonl";
}

std::vector<trace::Line> dropped_reasoning(const Texts& opening = {user()}) {
  Texts next = opening;
  next.insert(next.end(), {assistant({call()}, ""), result()});
  return {round_trip(request(opening), answer(assistant({call()}))),
          refused(request(next), "The `reasoning_content` in the thinking mode must be passed back to the API.")};
}

TEST(Bundle, TheIssueHasTheVerdictTheSetUpTheEvidenceAndWhatIsMissing) {
  const TempDir folder;
  write_file(folder / "env.json",
             R"({"server":"vllm","server_version":"0.24.0","model_repository":"deepseek-ai/DeepSeek-V4-Flash",
    "model_revision":"6e763230a9d2","artifact":"lab/V4-W4A16","tokenizer_revision":"abcdef12","client":"opencode-ai 1.19.5"})");
  const Finished made = run({"bundle", file_of(folder, dropped_reasoning()), "--output", folder / "out",
                             "--environment", folder / "env.json"});
  ASSERT_EQ(made.status, 0) << made.err;
  const std::string issue = read_file(folder / "out/issue.md");
  for (const char* part :
       {"broken at history", "Report to: https://github.com/anomalyco/opencode", "opencode/issues/24190",
        "deepseek-ai/DeepSeek-V4-Flash, 6e763230a9d2", "lab/V4-W4A16", "abcdef12", "vllm, 0.24.0", "Request 1",
        "Parsed answer 1", "Next request 2", "Error body of request 2: 400", "must be passed back",
        "- The raw completion.", "tooltrace artifact PATH"}) {
    EXPECT_THAT(issue, HasSubstr(part));
  }
  EXPECT_THAT(issue, AllOf(Not(HasSubstr("a.txt")), Not(HasSubstr("Look first"))));
  EXPECT_THAT(run({"diagnose", folder / "out/trace.jsonl"}).out, HasSubstr("broken at history"));
  expect_refusal({"replay", folder / "out/trace.jsonl", "--upstream", "http://127.0.0.1:1"}, "redacted placeholders");
  expect_refusal({"bundle", folder / "in.jsonl", "--output", folder / "out"}, "not an empty folder");
  expect_refusal({"bundle", folder / "in.jsonl", "--output", folder / "other", "--keep", "all"},
                 "--keep takes prompts");
}

TEST(Bundle, TheIssueFitsGitHubAndKeptTextCannotLeaveItsBlock) {
  const TempDir folder;
  const Texts opening(3000, user("```\n</details><script>\x1b[2J @ann " + std::string(300, '\x01')));
  ASSERT_EQ(
      run({"bundle", file_of(folder, dropped_reasoning(opening)), "--output", folder / "out", "--keep", "prompts"})
          .status,
      0);
  const std::string issue = read_file(folder / "out/issue.md");
  EXPECT_LE(issue.size(), report::kLongestIssue);
  EXPECT_THAT(issue, AllOf(HasSubstr("````json"), HasSubstr("more\""), Not(HasSubstr("\x1b")),
                           HasSubstr("not redacted: prompts")));
  EXPECT_THAT(read_file(folder / "out/report.html"), Not(HasSubstr("</details><script>")));
}

TEST(Bundle, SaysSoWhenTheVerdictNeedsPrivateText) {
  const TempDir folder;
  const std::string body =
      R"({"messages":[{"role":"user","content":"Go."}],"tools":[{"type":"function","function":{"name":"read",)"
      R"("parameters":{"type":"object","patternProperties":{"^x":{"type":"integer"}}}}}]})";
  const std::string input =
      file_of(folder, {round_trip(body, answer(assistant({call(kCallId, R"({"xylophone":"seven"})")})))});
  const Finished made = run({"bundle", input, "--output", folder / "out"});
  EXPECT_EQ(made.status, 1);
  EXPECT_THAT(made.err,
              HasSubstr("The original is inconclusive at model or parser, but this redacted copy is healthy"));
  EXPECT_THAT(read_file(folder / "out/issue.md"), HasSubstr("but this redacted copy is healthy"));
  EXPECT_THAT(read_file(folder / "out/trace.jsonl"), Not(HasSubstr("xylophone")));
  EXPECT_EQ(run({"bundle", input, "--output", folder / "kept", "--keep", "arguments"}).status, 0);
}

TEST(Bundle, TakesAProbeWithItsCheckedPairsAndAMatrix) {
  const TempDir folder;
  const Simulated hosted("deepseek");
  const Simulated engine("vllm", {"missing-wrapper"}, {"stream"});
  const Arguments store = {"XDG_STATE_HOME=" + folder / "state"};
  run({"probe", hosted.url(), engine.url(), "--output", folder / "probe"}, store);
  run({"repro", "check", folder / "probe"}, store);
  run({"matrix", engine.url(), "--repeats", "8", "--context", "2000", "--output", folder / "matrix"}, store);
  for (const std::string name : {"probe", "matrix"})
    ASSERT_EQ(run({"bundle", folder / name, "--output", folder / (name + "-shared")}).status, 0);

  expect_refusal({"matrix", engine.url(), "--repeats", "8", "--context", "2000", "--output", folder / "matrix"},
                 "finished", store);
  const std::string probe = read_file(folder / "probe-shared/issue.md");
  EXPECT_THAT(probe, AllOf(HasSubstr("Set-up is recorded"), HasSubstr("The failing request for deepseek"),
                           HasSubstr("The passing request for vllm"), HasSubstr("Both were sent again"),
                           Not(HasSubstr("alpha.txt")), Not(HasSubstr(folder.path().string()))));
  const std::size_t table = probe.find("## Probe");
  std::string checklist = probe.substr(table, probe.find("<details>") - table);
  replace_all(checklist, "id redacted-", "");
  EXPECT_THAT(checklist, Not(HasSubstr("redacted-"))) << "src/redact/words.hpp lacks a word of ours";
  EXPECT_THAT(read_file(folder / "matrix-shared/issue.md"),
              HasSubstr("- stream is implicated: 8/8 lost in stream, against 0/8 in baseline"));
}

}  // namespace
}  // namespace tooltrace::kit
