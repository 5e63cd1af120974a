#include <gtest/gtest.h>

#include "kit/chat.hpp"

namespace tooltrace::diagnosis {
namespace {

using namespace kit;

trace::Exchange answered_with(const std::string& text, const std::string& question, std::string_view more = "") {
  return round_trip(request({user(question)}, more), answer(say("assistant", text)));
}

TEST(QuotedMarkup, ThatTheRequestShowsAndProseFollowsLosesNothing) {
  const std::string text = block(invoke()) + "\nI will not run it.";
  EXPECT_EQ(diagnose({answered_with(text, "Explain " + invoke())}).health, Health::healthy);
  EXPECT_EQ(diagnose({answered_with(text, "Explain " + invoke("other.md"))}).health, Health::broken);
}

TEST(QuotedMarkup, RecoveryIsAdvisedOnlyWhereItWouldRecover) {
  const auto is_advised = [](const trace::Exchange& exchange) {
    return std::ranges::count(diagnose({exchange}).findings, kRecoverCalls, &Finding::mended_by) > 0;
  };
  const std::string markup = block(invoke());
  EXPECT_TRUE(is_advised(answered_with(markup, "Read.")));
  EXPECT_FALSE(is_advised(answered_with(markup + "\nShall I?", "Read.")));
  EXPECT_FALSE(is_advised(answered_with("Never emit " + invoke(), "Read.")));
  EXPECT_FALSE(is_advised(answered_with(markup, "Repeat " + markup)));
  EXPECT_FALSE(is_advised(answered_with(markup, "Read.", R"(,"n":2)")));
  EXPECT_FALSE(is_advised(answered_with(markup, "Read.", R"(,"tool_choice":{"function":{"name":"write"}})")));
}

}  // namespace
}  // namespace tooltrace::diagnosis
