#include "gateway/upstream.hpp"

#include <gtest/gtest.h>

#include "support/error.hpp"

namespace tooltrace::gateway {
namespace {

TEST(Upstream, EitherSideMayHaveV1OrATrailingSlash) {
  for (const std::string prefix : {"", "/llm"}) {
    for (const char* base : {"", "/", "/v1", "/v1/", "/v1/chat/completions"}) {
      for (const char* path : {"/chat/completions", "/v1/chat/completions", "/v1//chat/completions",
                               "/v1/v1/chat/completions", "//v1/chat/completions"}) {
        EXPECT_EQ(Upstream("http://h:1" + prefix + base).url_for(path), "http://h:1" + prefix + "/v1/chat/completions")
            << base << " " << path;
      }
    }
  }
}

TEST(Upstream, OtherPathsAndQueriesPass) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"http://h/v1", "/props", "http://h/props"},
      {"http://h", "/", "http://h/"},
      {"http://h", "/completions", "http://h/completions"},
      {"http://h/v1", "/completions", "http://h/v1/completions"},
      {"http://h/v1?version=2", "/v1/x?a=%20", "http://h/v1/x?a=%20&version=2"},
      {"http://h/api/v4", "/v1/chat/completions", "http://h/api/v4/chat/completions"},
      {"http://h/api/v1", "/api/v1/models", "http://h/api/v1/models"},
      {"https://api.deepseek.com", "/v1/messages?beta=true",
       "https://api.deepseek.com/anthropic/v1/messages?beta=true"},
      {"https://api.deepseek.com/v1", "/anthropic/v1/messages/count_tokens",
       "https://api.deepseek.com/anthropic/v1/messages/count_tokens"},
      {"https://api.deepseek.com/anthropic", "/api.deepseek.com/v1/chat/completions",
       "https://api.deepseek.com/v1/chat/completions"},
      {"https://api.deepseek.com/beta", "/v1/chat/completions", "https://api.deepseek.com/beta/chat/completions"},
      {"https://api.deepseek.com/beta", "/v1/responses", "https://api.deepseek.com/responses"},
  };
  for (const auto& [base, target, expected] : cases) EXPECT_EQ(Upstream(base).url_for(target), expected);
}

TEST(Upstream, ABadUrlIsRefused) {
  for (const char* base : {"localhost:8000", "ftp://h", "http://", "http://h:port"})
    EXPECT_THROW(Upstream{base}, Error) << base;
}

}  // namespace
}  // namespace tooltrace::gateway
