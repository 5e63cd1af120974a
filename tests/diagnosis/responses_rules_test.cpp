// The ways in which servers bend Responses.
#include <gmock/gmock.h>

#include "kit/responses.hpp"
#include "kit/written_answer.hpp"

namespace tooltrace::kit {
namespace {

constexpr std::string_view kStreamedId = "call_9f3b1c7e5a2d8064";
constexpr std::string_view kThirdId = "call_0a1b2c3d4e5f6789";

std::string outcome_of_loop(const std::string& first_answer, const std::string& second_request) {
  return outcome({responses_trip(opening_request(), first_answer),
                  responses_trip(second_request, response_of(say("assistant", "Done.")))});
}

TEST(ReasoningItem, OnlyASummaryThatEqualsTheEncryptedContentIsTheReasoning) {
  const std::string with_content =
      reasoning_item(summary_of("a") + R"(,"encrypted_content":"a","content":[{"type":"reasoning_text","text":"b"}])");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {ollama_item(" Look.\n"), " Look.\n"},
      {with_content, "b"},
      {openai_item(), ""},
      {reasoning_item(summary_of("Look.")), ""},
      {reasoning_item(R"("summary":[],"encrypted_content":"gAAAAABo3x==")"), ""}};
  for (const auto& [item, text] : cases) {
    for (const std::string& body : {response_of(item), stream_of(item, item), stream_of(item, "")}) {
      const Reasoning read = read_answer(Protocol::responses, body).message.reasoning;
      EXPECT_EQ(read.text, text) << body;
      EXPECT_EQ(read.is_withheld, text.empty()) << body;
    }
  }
}

TEST(ReasoningItem, OllamaGetsItsReasoningBackOnlyInEncryptedContent) {
  const auto after = [](const std::string& item) {
    return outcome_of_loop(response_of(ollama_item("Look.") + "," + function_call()), responses_request(item));
  };
  EXPECT_EQ(after(ollama_item("Look.")), "healthy");
  EXPECT_EQ(after(reasoning_item(R"("summary":[],"encrypted_content":"Look.")")), "healthy");
  EXPECT_EQ(after(""), "healthy: reasoning-dropped?");
  EXPECT_EQ(after(reasoning_item(summary_of("Look."))), "healthy: reasoning-dropped?");
  EXPECT_EQ(after(reasoning_item(R"("content":[{"type":"reasoning_text","text":"Look."}])")),
            "healthy: reasoning-renamed?");
  EXPECT_EQ(outcome_of_loop(response_of(openai_item() + "," + function_call()), responses_request("")), "healthy");
}

TEST(TwoIds, EitherIsTheServersOwn) {
  const std::string answer = stream_of(function_call(kStreamedId), function_call());
  for (const std::string_view id : {kStreamedId, kCallId})
    EXPECT_EQ(outcome_of_loop(answer, responses_request("", id)), "healthy: id-changed?");
  EXPECT_EQ(outcome_of_loop(answer, responses_request("", kThirdId)), "healthy: id-changed? ids-rewritten?");
  EXPECT_THAT(outcome_of_loop(answer, responses_request("", kCallId, kStreamedId)),
              testing::StartsWith("broken at parser"));
  EXPECT_EQ(outcome_of_loop(stream_of(function_call(), function_call()), responses_request("")), "healthy");
}

TEST(TwoIds, AnAgentsEventFindsItsCallByEither) {
  const trace::Exchange first =
      responses_trip(opening_request(), stream_of(function_call(kStreamedId), function_call()));
  for (const std::string_view id : {kStreamedId, kCallId})
    EXPECT_THAT(outcome({first, event("permission_denied", id)}), testing::StartsWith("broken at harness"));
}

}  // namespace
}  // namespace tooltrace::kit
