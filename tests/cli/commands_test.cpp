#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "kit/program.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string sample(const std::string& name) { return source_dir() / "tests/data/cases" / (name + ".jsonl"); }

TEST(Diagnose, TheExitStatusIsTheVerdict) {
  EXPECT_EQ(run({"diagnose", sample("example-in-code-fence")}).status, 0);
  EXPECT_EQ(run({"diagnose", sample("reasoning-dropped")}).status, 1);
  EXPECT_EQ(run({"diagnose", sample("example-in-code-fence"), "--expect-call"}).status, 3);
  const Finished piped = run({"diagnose", "-", "--json"}, {}, read_file(sample("reasoning-dropped")));
  EXPECT_THAT(piped.out, testing::StartsWith(R"({"verdict":"broken","boundary":"history")"));
}

TEST(Diagnose, BadInputGivesExit2WithTheFileTheLineAndTheCause) {
  const TempDir folder;
  const std::string trace = read_file(sample("reasoning-dropped"));
  write_file(folder / "bad.jsonl", trace + "oops\n" + trace);
  write_file(folder / "empty.jsonl", "");
  expect_refusal({"diagnose", folder / "bad.jsonl"}, "bad.jsonl:4: not JSON");
  expect_refusal({"diagnose", folder / "empty.jsonl"}, "it is empty");
  expect_refusal({"diagnose", folder / "absent.jsonl"}, "absent.jsonl: No such file");
  expect_refusal({"diagnose"}, "nothing has been recorded");
  expect_refusal({"diagnose", "--wrong"}, "--wrong");
  const Finished cut = run({"diagnose", "-"}, {}, trace + trace.substr(0, 50));
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, HasSubstr("warning: standard input:4: the last line is cut off"));
}

TEST(Traces, ImportListShowExportAndRemove) {
  const TempDir folder;
  const Arguments first = {"TOOLTRACE_STORE=" + (folder / "first.db")};
  const Arguments second = {"TOOLTRACE_STORE=" + (folder / "second.db")};
  EXPECT_EQ(run({"traces", "import", sample("reasoning-dropped"), sample("polling-repeats-a-call")}, first).out,
            "1\n5\n");
  EXPECT_THAT(run({"traces", "list"}, first).out,
              testing::ContainsRegex("5 .* 4  healthy .*\n +1 .* 2  broken at history  What is today"));
  EXPECT_THAT(run({"traces", "show", "1"}, first).out,
              AllOf(HasSubstr("current_time {}"), HasSubstr("must be passed back")));
  EXPECT_EQ(run({"diagnose"}, first).status, 0);
  EXPECT_EQ(run({"diagnose", "1"}, first).status, 1);
  EXPECT_TRUE(parse_trace(run({"traces", "export", "1"}, first).out) ==
              parse_trace(read_file(sample("reasoning-dropped"))));

  const std::string everything = run({"traces", "export", "--all"}, first).out;
  run({"traces", "import", "-"}, second, everything);
  EXPECT_EQ(run({"traces", "export", "--all"}, second).out, everything);

  EXPECT_EQ(run({"traces", "import", "-"}, first, everything + "oops\n{}").status, 2);
  EXPECT_EQ(run({"traces", "prune"}, first).status, 2);
  EXPECT_EQ(run({"traces", "export", "--all"}, first).out, everything);
  EXPECT_EQ(run({"traces", "remove", "1"}, first).status, 0);
  EXPECT_THAT(run({"traces", "list", "--json"}, first).out, AllOf(HasSubstr(R"("id":5)"), Not(HasSubstr(R"("id":1)"))));
  EXPECT_THAT(run({"traces", "prune", "--older-than", "0s"}, first).err, HasSubstr("removed 1 conversation"));
  EXPECT_EQ(run({"traces", "export", "--all"}, first).out, "");
}

TEST(Settings, TheCommandLineBeatsTheEnvironmentWhichBeatsTheFile) {
  const TempDir folder;
  write_file(folder / "c.toml", "\uFEFF# Mine\r\nupstream = \"http://127.0.0.1:1\"\r\nstore = \"" +
                                    (folder / "file.db") + "\"\r\njson = true\r\n");
  const Arguments command = {"diagnose", "--config", folder / "c.toml"};
  const Arguments environment = {"TOOLTRACE_STORE=" + (folder / "variable.db")};
  EXPECT_THAT(run(command).err, HasSubstr("file.db"));
  EXPECT_THAT(run(command, environment).err, HasSubstr("variable.db"));
  EXPECT_THAT(run({"diagnose", "--store", folder / "flag.db"}, environment).err, HasSubstr("flag.db"));
  EXPECT_THAT(run({"diagnose", sample("reasoning-dropped"), "--config", folder / "c.toml"}).out,
              testing::StartsWith("{"));
  write_file(folder / "c.toml", "upstraem = \"x\"\n");
  expect_refusal(command, "no command has a setting \"upstraem\"");
}

TEST(Serve, AWrongCallSaysWhatToDo) {
  expect_refusal({"serve"}, "--upstream is required");
  expect_refusal({"serve", "--upstream", "localhost:8000"}, "must look like http://");
  const Arguments serve = {"serve", "--upstream", "http://127.0.0.1:1"};
  const auto with = [&](const std::string& flag, const std::string& value) {
    return Arguments{serve[0], serve[1], serve[2], flag, value};
  };
  expect_refusal(with("--listen", "8787"), "HOST:PORT");
  expect_refusal(with("--ca-file", sample("reasoning-dropped")), "no PEM certificate");
  expect_refusal(with("--api-key-env", "UNSET_KEY"), "UNSET_KEY is not set");
  EXPECT_THAT(run(with("--api-key-env", "sk-pasted-key")).err, Not(HasSubstr("sk-pasted")));
  const Served running(serve[2]);
  expect_refusal(with("--listen", running.url().substr(7)), "Address already in use");
}

TEST(CommandLine, AStrayWordGetsAdvice) {
  expect_refusal({"diagnos"}, "Did you mean diagnose?");
  expect_refusal({"serve", "--recover-call"}, "Did you mean --recover-calls?");
  expect_refusal({"run", "--upstream", "http://127.0.0.1:1", "python3", "agent.py"}, "\"python3\". Put -- before");
}

TEST(Explain, TheDocsListEveryFindingAsTheProgramDoes) {
  EXPECT_THAT(run({"explain", "stream-cut"}).out, HasSubstr("without a finish reason"));
  expect_refusal({"explain", "nonsense"}, "no finding has the code");
  EXPECT_THAT(read_file(source_dir() / "docs/findings.md"), testing::EndsWith(run({"explain", "--markdown"}).out));
}

}  // namespace
}  // namespace tooltrace::kit
