#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(DsmlCommand, EncodePrintsThePromptAndNothingElse) {
  const Finished finished =
      run({"dsml", "encode", "--mode", "chat"}, {}, "\uFEFF{\"messages\": [" + user("Hi.") + "]}\r\n");
  EXPECT_EQ(finished.out, "<｜begin▁of▁sentence｜><｜User｜>Hi.<｜Assistant｜></think>");
  EXPECT_EQ(finished.err, "");
}

TEST(DsmlCommand, ARejectionExits1WithItsNameItsPlaceAndAnExcerpt) {
  const Finished encoded = run({"dsml", "encode"}, {}, "[\n" + say("robot", "Hi.") + "]");
  EXPECT_EQ(encoded.status, 1);
  EXPECT_THAT(encoded.err, AllOf(HasSubstr("unknown_role"), HasSubstr("line 2"), HasSubstr("robot")));
  const Finished parsed = run({"dsml", "parse"}, {}, "So.</think>No end");
  EXPECT_EQ(parsed.status, 1);
  EXPECT_EQ(parsed.out, "");
  EXPECT_THAT(parsed.err, AllOf(HasSubstr("missing_eos"), HasSubstr("No end")));
  EXPECT_EQ(run({"dsml", "parse", "--dialect", "v5"}).status, 2);
}

TEST(DsmlCommand, TheTolerantParseReadsWhatTheStrictOneRejects) {
  const std::string end = "<｜end▁of▁sentence｜>";
  EXPECT_THAT(run({"dsml", "parse"}, {}, "So.</think>\n\n" + std::string(trim(block(invoke()))) + end).out,
              HasSubstr(R"("name":"read")"));
  const std::string damaged = "So.</think>\n\n" + invoke() + end;
  EXPECT_EQ(run({"dsml", "parse"}, {}, damaged).status, 1);
  EXPECT_THAT(run({"dsml", "parse", "--tolerant"}, {}, damaged).out,
              AllOf(HasSubstr(R"("name":"read")"), HasSubstr("wrapper")));
  EXPECT_THAT(run({"dsml", "parse", "--tolerant"}, {}, "So.</think>A</think>" + end + "B").out,
              AllOf(HasSubstr("special-token-in-text"), HasSubstr("text-after-eos")));
}

}  // namespace
}  // namespace tooltrace::kit
