#include <gmock/gmock.h>

#include "kit/chat.hpp"

namespace tooltrace::kit {
namespace {

diagnosis::Finding first_finding_of(const trace::Exchange& exchange) { return diagnose({exchange}).findings.at(0); }

TEST(RepairReports, FixIsAdvisedForAStuckHistoryUnlessItHasTried) {
  const std::string sound = request({user()});
  const std::vector<std::pair<std::string, std::string>> stuck = {
      {R"({"role":"user","content":"\ud83d"})",
       "Failed to parse the request body as JSON: lone leading surrogate in hex escape"},
      {R"({"role":"assistant","content":"A","tool_calls":[]})", "Invalid 'messages[1].tool_calls': empty array."},
      {R"({"role":"assistant"})", "Invalid assistant message: content or tool_calls must be set"},
      {result(), "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"}};
  for (const auto& [message, words] : stuck) {
    trace::Exchange exchange = refused(request({user(), message, user()}), words);
    EXPECT_EQ(first_finding_of(exchange).mended_by, "--fix") << words;
    EXPECT_EQ(first_finding_of(refused(sound, words)).mended_by, "") << words;
    exchange.first_refusal = words;
    EXPECT_EQ(first_finding_of(exchange).mended_by, "") << words;
  }
}

TEST(RepairReports, AShorterHistoryIsAdvisedOnlyIfTheClientsOwnIsTooLong) {
  trace::Exchange exchange = refused(request({user()}), "This model's maximum context length is 9 tokens.");
  const trace::Repair restored{trace::Repair::Kind::reasoning_restored, 1};
  exchange.repairs = {restored};
  EXPECT_EQ(first_finding_of(exchange).next(), "Send the same request without --fix.");
  exchange.withdrawn = std::exchange(exchange.repairs, {});
  exchange.withdrawn_for_size = true;
  const diagnosis::Findings findings = diagnose({exchange}).findings;
  EXPECT_THAT(findings.at(0).next(), testing::HasSubstr("shorter history"));
  EXPECT_THAT(findings.at(1).summary, testing::HasSubstr("without the gateway's repairs too"));
}

}  // namespace
}  // namespace tooltrace::kit
