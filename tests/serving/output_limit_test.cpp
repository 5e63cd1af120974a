#include "serving/output_limit.hpp"

#include <gtest/gtest.h>

namespace tooltrace::serving {
namespace {

Engine with_context(std::int64_t tokens) { return {.server = "vllm", .context = tokens}; }

TEST(OutputLimit, APromptIsNotCountedWhereItSurelyLeavesRoom) {
  const OutputLimit asked(with_context(131'072), 32'000, 60'000);
  EXPECT_FALSE(asked.needs_count());
  EXPECT_EQ(asked.tokens(), 32'000);
  EXPECT_EQ(asked.tokens(1'000), 31'000);
  const OutputLimit open(with_context(1'048'576), std::nullopt, 60'000);
  EXPECT_FALSE(open.needs_count());
  EXPECT_EQ(open.tokens(), 393'216);
}

TEST(OutputLimit, IsWhatTheCountedPromptLeavesAndNeverMoreThanWasAsked) {
  for (const auto& [asked, expected] : {std::pair<std::optional<std::int64_t>, std::int64_t>{std::nullopt, 22'640},
                                        {384'000, 22'640},
                                        {4'000, 4'000}}) {
    OutputLimit limit(with_context(32'768), asked, 40'000);
    ASSERT_TRUE(limit.needs_count());
    limit.set_prompt_tokens(10'000);
    EXPECT_EQ(limit.tokens(), expected);
  }
}

TEST(OutputLimit, AFullContextIsLeftToTheServerToRefuse) {
  OutputLimit limit(with_context(32'768), 8'000, 200'000);
  limit.set_prompt_tokens(32'760);
  EXPECT_EQ(limit.tokens(), 8'000);
  EXPECT_FALSE(limit.lower());
}

TEST(OutputLimit, AnUnknownContextIsFoundByHalvingWhichEnds) {
  OutputLimit limit({}, std::nullopt, 1'000);
  EXPECT_EQ(limit.tokens(), 32'768);
  int tries = 0;
  while (limit.lower()) ++tries;
  EXPECT_EQ(tries, 7);
  EXPECT_EQ(limit.tokens(), 256);
}

TEST(OutputLimit, LlamaServerFitsTheCompletionByItself) {
  EXPECT_EQ(OutputLimit({.server = "llama.cpp"}, std::nullopt, 1'000).tokens(), std::nullopt);
  EXPECT_EQ(OutputLimit({.server = "llama.cpp"}, 50, 1'000).tokens(), 50);
}

}  // namespace
}  // namespace tooltrace::serving
