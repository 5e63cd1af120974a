#include "net/keep_alive.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace tooltrace::net {
namespace {

TEST(KeepAlive, AConnectionIsUsedForHalfOfTheServersLimit) {
  struct Case {
    Headers answer;
    int plain_ms;
    int tls_ms;
  };
  const std::vector<Case> cases = {
      {{}, 1000, 30'000},
      {{{"server", "uvicorn"}}, 1000, 1000},
      {{{"server", "gunicorn/20.0.4"}}, 1000, 1000},
      {{{"server", "cloudflare"}}, 1000, 30'000},
      {{{"keep-alive", "max=100, Timeout=5"}}, 2500, 2500},
      {{{"keep-alive", "timeout=1"}}, 500, 500},
      {{{"keep-alive", "timeout=0"}}, 0, 0},
      {{{"keep-alive", "timeout=86400"}}, 120'000, 120'000},
      {{{"keep-alive", "timeout=-1"}}, 1000, 30'000},
      {{{"keep-alive", "max=100"}}, 1000, 30'000},
      {{{"server", "llama.cpp"}, {"keep-alive", "timeout=5"}}, 0, 0},
      {{{"server", "llama.cpp"}, {"keep-alive", "timeout=5"}, {"content-length", "2"}}, 2500, 2500},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.answer.empty() ? "" : each.answer[0].value);
    EXPECT_EQ(reuse_period(each.answer, false).count(), each.plain_ms);
    EXPECT_EQ(reuse_period(each.answer, true).count(), each.tls_ms);
  }
}

}  // namespace
}  // namespace tooltrace::net
