#include "report/verdict.hpp"

#include <gmock/gmock.h>

#include "kit/chat.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Report, ShowsTheBoundariesTheEvidenceAndTheNextStep) {
  const auto verdict =
      diagnose({round_trip(request({user()}), answer(assistant({}, "", block(invoke("\x1b]0;x\x07")))))});
  const std::string text = report::verdict_text(verdict, "t.jsonl", {});
  EXPECT_THAT(text, testing::StartsWith("broken at parser: the loop did not recover\n"));
  EXPECT_THAT(text, HasSubstr("request ✓ → runtime ✓ → model ✓ → parser ✗ → harness - → history -"));
  EXPECT_THAT(text, testing::AllOf(HasSubstr("\\x1b]0;x\\x07"), HasSubstr("  next "), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(report::verdict_text(verdict, "t.jsonl", {.colour = true}), HasSubstr("\x1b[31mparser ✗"));
}

TEST(Report, SaysWhenTheLoopWasNotTested) {
  const std::string text =
      report::verdict_text(diagnose({round_trip(request({user()}), answer(say("assistant", "Hello.")))}), "t", {});
  EXPECT_THAT(text, testing::AllOf(HasSubstr("the loop was not tested"), HasSubstr("model - → parser -")));
}

TEST(Report, MarksTheCandidatesOfAnInconclusiveTrace) {
  const auto verdict = diagnose({round_trip(request({user()}), answer(assistant({})))});
  EXPECT_THAT(report::verdict_text(verdict, "t", {}), HasSubstr("model ? → parser ?"));
  EXPECT_THAT(report::verdict_json(verdict),
              testing::StartsWith(
                  R"({"verdict":"inconclusive","boundary":null,"candidates":["model","parser"],"recovered":false)"));
}

}  // namespace
}  // namespace tooltrace::kit
