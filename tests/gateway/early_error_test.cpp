#include "gateway/early_error.hpp"

#include <gtest/gtest.h>

namespace tooltrace::gateway {
namespace {

bool stream_starts_with_error(std::string body) {
  const net::Incoming answer{
      net::Incoming::State::complete, 200, {{"content-type", "text/event-stream"}}, std::move(body)};
  return read_answer_start(Protocol::chat, answer).error.has_value();
}

TEST(EarlyError, IsFoundWhereverAStreamPutsItBeforeAnyOutput) {
  const std::string on_choice = R"(data: {"choices":[{"finish_reason":"error","error":{"message":"too long"}}]})";
  const std::string output = R"(data: {"choices":[{"delta":{"content":"So"}}]})";
  EXPECT_TRUE(stream_starts_with_error(on_choice + "\n\n"));
  EXPECT_TRUE(stream_starts_with_error(R"({"error":{"message":"too long"}})"));
  EXPECT_FALSE(stream_starts_with_error(output + "\n\n" + on_choice + "\n\n"));
  EXPECT_FALSE(stream_starts_with_error(R"({"choices":[{"message":{"content":"So"}}]})"));
}

}  // namespace
}  // namespace tooltrace::gateway
