#include "diagnosis/launch_flags.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "kit/chat.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

std::string said_of_flags(const trace::Environment& environment, std::string_view asked_model = "") {
  std::string text;
  for (const diagnosis::Finding& finding : diagnosis::check_launch_flags(environment, asked_model))
    text += finding.summary;
  return text;
}

std::string vllm_flags(std::string_view tools, std::string_view reasoning) {
  return fmt::format("--enable-auto-tool-choice --tool-call-parser deepseek_{} --reasoning-parser deepseek_{}", tools,
                     reasoning);
}

TEST(LaunchFlags, EachModelPassesWithItsOwnParsersOnly) {
  const std::vector<std::array<std::string_view, 3>> models = {{"deepseek-ai/DeepSeek-V3.2", "v32", "v3"},
                                                               {"DeepSeek-V3.2-Exp", "v32", "v3"},
                                                               {"deepseek-ai/DeepSeek-V4-Flash-0731", "v4", "v4"},
                                                               {"deepseek-v4-1017", "v4", "v4"},
                                                               {"DeepSeek-V4-1.58bit", "v4", "v4"},
                                                               {"DeepSeek-V4.1-Flash", "v41", "v41"},
                                                               {"deepseek_v4_1", "v41", "v41"}};
  for (const auto& [model, own_tools, own_reasoning] : models) {
    for (const std::string_view tools : {"v3", "v31", "v32", "v4", "v41"}) {
      for (const std::string_view reasoning : {"r1", "v3", "v4", "v41"}) {
        SCOPED_TRACE(fmt::format("{} with {} and {}", model, tools, reasoning));
        const bool fits = tools == own_tools && reasoning == own_reasoning;
        const std::string flags = vllm_flags(tools, reasoning);
        EXPECT_EQ(said_of_flags({"vllm", "0.36.0", std::string(model), flags}).empty(), fits);
        EXPECT_EQ(said_of_flags({"vllm", "", "", fmt::format("vllm serve {} {}", model, flags)}).empty(), fits);
        EXPECT_EQ(said_of_flags({"vllm", "", "", fmt::format("{} --model {}", flags, model)}).empty(), fits);
        const std::string sglang =
            fmt::format("--tool-call-parser deepseek{} --reasoning-parser=deepseek-{}", tools, reasoning);
        EXPECT_EQ(said_of_flags({"sglang", "0.5.23", "", sglang}, model).empty(), fits);
      }
    }
  }
}

TEST(LaunchFlags, TheWarningNamesTheFlagsThatTheModelNeeds) {
  EXPECT_EQ(
      said_of_flags({"vllm", "", "DeepSeek-V4.1", vllm_flags("v4", "r1")}),
      "The launch flags, as far as they are stated, lack --tool-call-parser deepseek_v41 --reasoning-parser "
      "deepseek_v41. What they give for --tool-call-parser and --reasoning-parser is not made for DeepSeek V4.1.");
  EXPECT_THAT(said_of_flags({"vllm", "", "deepseek-v4", vllm_flags("v4", "v4") + " --tokenizer-mode deepseek_v32"}),
              HasSubstr("lack --tokenizer-mode deepseek_v4."));
}

TEST(LaunchFlags, AModelThatIsNotNamedNeedsParsersThatReadDsmlAndAgree) {
  EXPECT_EQ(said_of_flags({"vllm", "", "coder", vllm_flags("v41", "v41")}), "");
  EXPECT_EQ(said_of_flags({"vllm", "", "coder", vllm_flags("v32", "v3")}), "");
  EXPECT_THAT(said_of_flags({"vllm", "", "coder", vllm_flags("v4", "r1")}),
              HasSubstr("--reasoning-parser deepseek_v4"));
  EXPECT_THAT(said_of_flags({"vllm", "", "coder", vllm_flags("v3", "v4")}),
              HasSubstr("--tool-call-parser deepseek_v4"));
}

TEST(LaunchFlags, NearMissesPass) {
  const std::string alias = "--served-model-name deepseek-v4-flash deepseek-v4-pro --model /m/DeepSeek-V4.1-Flash ";
  EXPECT_EQ(said_of_flags({"vllm", "", "deepseek-v4-flash", alias + vllm_flags("v41", "v41")}), "");
  EXPECT_EQ(said_of_flags({"vllm", "", "DeepSeek-R1-0528", vllm_flags("v3", "r1")}), "");
  EXPECT_EQ(said_of_flags({"vllm", "", "DeepSeek-V3.1", vllm_flags("v31", "v3")}), "");
  EXPECT_EQ(said_of_flags({"vllm", "0.20.2", "deepseek-v4", vllm_flags("v4", "v3")}), "");
  EXPECT_EQ(said_of_flags({"sglang", "", "deepseek-v4", "--tool-call-parser auto --reasoning-parser auto"}), "");
  for (const std::string& flags :
       {vllm_flags("v3", "r1") + " " + vllm_flags("v4", "v4"), vllm_flags("v4", "v4") + " --tokenizer-mode auto",
        vllm_flags("v4", "v4") + " --reasoning-parser-plugin mine.py",
        std::string("{'enable_auto_tool_choice': True, 'tool_call_parser': 'deepseek_v4', "
                    "'reasoning_parser': 'deepseek_v4'}")})
    EXPECT_EQ(said_of_flags({"vllm", "", "deepseek-v4", flags}), "") << flags;
}

TEST(LaunchFlags, AFlagThatIsSwitchedOffIsMissing) {
  for (const std::string off : {" --no-enable-auto-tool-choice", " enable_auto_tool_choice=False"})
    EXPECT_THAT(said_of_flags({"vllm", "", "", vllm_flags("v4", "v4") + off}), HasSubstr("lack --enable-auto-tool"));
}

TEST(LaunchFlags, ADiagnosisTakesTheModelFromTheRequest) {
  const trace::Note flags = trace::Environment{"vllm", "", "", vllm_flags("v41", "v41")}.to_note();
  const auto outcome_for = [&](std::string_view model) {
    const std::string body = request({user()}, fmt::format(R"(,"model":"{}")", model));
    return outcome({flags, round_trip(body, answer(say("assistant", "Done.")))});
  };
  EXPECT_EQ(outcome_for("deepseek-v4.1-flash"), "healthy");
  EXPECT_EQ(outcome_for("deepseek-v4-flash"), "healthy: flag-missing?");
}

}  // namespace
}  // namespace tooltrace::kit
