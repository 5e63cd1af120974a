#include "launch/plan.hpp"

#include <gmock/gmock.h>

#include "json/value.hpp"
#include "kit/files.hpp"
#include "launch/event_files.hpp"
#include "support/error.hpp"

namespace tooltrace::launch {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Planning : public testing::Test {
 protected:
  Plan plan(std::vector<std::string> words, Variables variables = {}, const std::string& model = "") {
    variables["HOME"] = home_.path();
    return make_plan({std::move(words), std::move(variables)}, "",
                     {"http://gw/host", "TOKEN", folder_.path(), model, [] { return "org/served"; }});
  }

  void save(const std::string& name, std::string_view text) {
    std::filesystem::create_directories((home_.path() / name).parent_path());
    kit::write_file(home_ / name, text);
  }

  std::string written(std::string_view name = "settings.json") { return kit::read_file(folder_ / name); }

 private:
  kit::TempDir home_;
  kit::TempDir folder_;
};

TEST_F(Planning, AnAgentIsKnownByItsProgramOrItsPackageAndNotByAnArgument) {
  EXPECT_EQ(plan({"/opt/bin/codex"}).recipe->name, "codex");
  EXPECT_EQ(plan({"npx", "-y", "@openai/codex@latest", "exec"}).recipe->name, "codex");
  EXPECT_EQ(plan({"python3", "app.py", "claude"}).recipe, &generic_recipe());
  EXPECT_EQ(plan({"node", "app.js", "pi"}).recipe, &generic_recipe());
}

TEST_F(Planning, SettingsOnTheCommandLineAreKeptUnderOurs) {
  const Plan made = plan({"claude", "--settings", R"({"env": {"A": "1", "ANTHROPIC_BASE_URL": "http://other"},
    "hooks": {"PreToolUse": [{"matcher": "Own"}]}})",
                          "-p", "hi"});
  EXPECT_EQ(made.command.words.size(), 5);
  const std::string text = written();
  const json::Document settings(text);
  EXPECT_TRUE(settings["env"]["A"].is("1"));
  EXPECT_TRUE(settings["env"]["ANTHROPIC_BASE_URL"].is("http://gw/host"));
  EXPECT_EQ(settings["hooks"]["PreToolUse"].size(), 2);
  EXPECT_THROW(plan({"claude", "--settings", "/absent.json"}), Error);
}

TEST_F(Planning, TheModelIsTheCommandsThenOursThenTheSettingsThenTheServers) {
  EXPECT_THAT(plan({"codex"}).command.words, Contains("model=org/served"));
  save(".codex/config.toml", "[profiles.other]\nmodel = \"of-a-profile\"\n");
  EXPECT_THAT(plan({"codex"}).command.words, Contains("model=org/served"));
  save(".codex/config.toml", "\uFEFFmodel = 'own'\r\n");
  EXPECT_THAT(plan({"codex"}).command.words, Not(Contains(testing::StartsWith("model="))));
  EXPECT_THAT(plan({"codex"}, {}, "flag").command.words, Contains("model=flag"));
  EXPECT_THAT(plan({"codex", "-m", "typed"}, {}, "flag").command.words, Not(Contains("model=flag")));
}

TEST_F(Planning, AProviderIsTakenFromTheModelOnlyWhereTheAgentWritesItSo) {
  save(".config/opencode/opencode.jsonc", "{ // mine\n \"a\": \"http://x\", \"model\": \"own/org/m\", }");
  EXPECT_THAT(plan({"opencode"}).command.variables["OPENCODE_CONFIG_CONTENT"],
              AllOf(HasSubstr(R"({"own":)"), HasSubstr(R"("org/m")")));
  save(".pi/agent/settings.json", R"({"defaultProvider": "own", "defaultModel": "org/m"})");
  EXPECT_THAT(plan({"pi"}).command.words, testing::IsSupersetOf({"own", "org/m"}));
}

TEST_F(Planning, AModelsOwnEntryKeepsAllButItsAddress) {
  save(
      ".qwen/settings.json",
      R"({"modelProviders": {"openai": [{"id": "m", "baseUrl": "http://other", "generationConfig": {"timeout": 5}}]}})");
  plan({"qwen", "--model=m"});
  EXPECT_THAT(written(), AllOf(HasSubstr("timeout"), HasSubstr("http://gw/host/v1"), Not(HasSubstr("other"))));
  save(".dsh/settings.yaml", "theme: dark\nllm-deepseek:\n  baseURL: 'http://other'\n");
  plan({"dsh"});
  EXPECT_EQ(written("settings.yaml"), "theme: dark\nllm-deepseek:\n  baseURL: \"http://gw/host\"\n");
}

TEST_F(Planning, AProxyIsBypassedForTheGatewayAlone) {
  EXPECT_EQ(plan({"app"}, {{"NO_PROXY", "corp"}}).command.variables["no_proxy"], "corp,127.0.0.1");
}

TEST(EventFiles, GivesOnlyWhatWasWrittenSince) {
  const kit::TempDir folder;
  kit::write_file(folder / "resumed", "old\n");
  kit::write_file(folder / "untouched", "old\n");
  const EventFiles files(folder.path());
  kit::write_file(folder / "resumed", "old\nnew\n");
  std::string all;
  files.read([&](const auto& /*file*/, const std::string& text) { all += text; });
  EXPECT_EQ(all, "new\n");
}

}  // namespace
}  // namespace tooltrace::launch
