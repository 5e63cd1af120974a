#include "servers/fingerprint.hpp"

#include <gtest/gtest.h>

#include "kit/chat.hpp"

namespace tooltrace::servers {
namespace {

TEST(Fingerprint, EachServerIsKnownByItsOwnMembers) {
  const std::vector<std::pair<Identity, std::string>> cases = {
      {{"deepseek"}, R"({"usage":{"prompt_cache_hit_tokens":0}})"},
      {{"openrouter"}, R"({"id":"gen-1","provider":"DeepSeek","usage":{"prompt_cache_hit_tokens":0}})"},
      {{"vllm", "0.27.1"}, R"({"system_fingerprint":"vllm-0.27.1-tp8-ep-0a1b2c3d"})"},
      {{"vllm"}, R"({"choices":[{"stop_reason":null}]})"},
      {{"sglang"}, R"({"choices":[{"matched_stop":1}]})"},
      {{"llama.cpp", "b9222-3c5"}, R"({"system_fingerprint":"b9222-3c5","timings":{"predicted_n":3}})"},
      {{"ollama"}, R"({"system_fingerprint":"fp_ollama"})"},
      {{}, kit::answer(kit::say("assistant", R"("matched_stop": "prompt_cache_hit_tokens")"))},
  };
  for (const auto& [identity, body] : cases) {
    EXPECT_EQ(identify_by_answer({}, body, false), identity) << body;
    EXPECT_EQ(identify_by_answer({}, std::string(9000, ':') + "\n\ndata: " + body + "\n\ndata: [DONE]\n\n", true),
              identity)
        << body;
  }
  EXPECT_EQ(identify_by_models({}, R"({"data":[{"owned_by":"deepseek"},{"owned_by":"other"}]})"), Identity{});
}

TEST(Profiles, OldVllmReadsTheOldField) {
  EXPECT_EQ(field_read_by({"vllm", "0.11.0"}), ReasoningField::reasoning_content);
  for (const char* version : {"0.11.1", "0.35.0", "0.1.dev99", ""})
    EXPECT_EQ(field_read_by({"vllm", version}), ReasoningField::reasoning);
  EXPECT_EQ(field_read_by({"relay"}), std::nullopt);
}

}  // namespace
}  // namespace tooltrace::servers
