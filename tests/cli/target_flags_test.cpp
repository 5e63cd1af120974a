#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "cli/target_flags.hpp"

namespace tooltrace::kit {
namespace {

std::vector<std::string> key_variables(const std::vector<std::string>& given, const std::vector<std::string>& urls) {
  cli::TargetFlags flags;
  *std::get<std::vector<std::string>*>(flags.options()[0].target) = given;
  return {flags.key_variable(urls, 0), flags.key_variable(urls, 1)};
}

TEST(TargetFlags, AHostedKeyNeverGoesToTheOtherServer) {
  using testing::ElementsAre;
  const std::string hosted = "https://api.deepseek.com";
  const std::string own = "http://127.0.0.1:8000";
  EXPECT_THAT(key_variables({}, {own, hosted}), ElementsAre("", "DEEPSEEK_API_KEY"));
  EXPECT_THAT(key_variables({"KEY"}, {own, hosted}), ElementsAre("", "KEY"));
  EXPECT_THAT(key_variables({"KEY"}, {hosted, "https://openrouter.ai/api/v1"}),
              ElementsAre("KEY", "OPENROUTER_API_KEY"));
  EXPECT_THAT(key_variables({"KEY"}, {own, own}), ElementsAre("KEY", "KEY"));
  EXPECT_THROW(key_variables({"KEY"}, {own, "https://relay.example"}), Error);
  EXPECT_THAT(key_variables({"-", "KEY"}, {own, own}), ElementsAre("", "KEY"));
}

}  // namespace
}  // namespace tooltrace::kit
