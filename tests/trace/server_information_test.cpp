#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "trace/credentials.hpp"

namespace tooltrace::trace {
namespace {

std::string kept_of(std::string_view route, std::string_view answer, int status = 200) {
  Exchange exchange;
  exchange.url = "http://127.0.0.1:30000" + std::string(route);
  exchange.status = status;
  exchange.answer = answer;
  remove_credentials(exchange);
  return exchange.answer;
}

TEST(ServerInformation, OnlyTheMembersThatAreReadAreKept) {
  for (const std::string_view route : {"/server_info", "/get_server_info/", "/a/server_info?config_format=json",
                                       "/model_info", "/key/info", "/props", "/api/version"}) {
    EXPECT_EQ(kept_of(route, R"({"admin_api_key":"a","version":"1","internal_states":[{"api_key":"b"}],"new":"c"})"),
              R"({"version":"1"})")
        << route;
  }
  EXPECT_EQ(kept_of("/v1/models", R"({"data":[{"id":"m","status":{"args":["--api-key","a"]}}]})"),
            R"({"data":[{"id":"m"}]})");
}

TEST(ServerInformation, AnAnswerThatWasCutIsNotKept) {
  EXPECT_EQ(kept_of("/server_info", R"({"admin_api_key":"a","vers)"), "");
}

TEST(ServerInformation, ErrorsPagesAndOtherRoutesStayAsTheyAre) {
  constexpr std::string_view kBody = R"({"detail": "No", "tokens": [1]})";
  EXPECT_EQ(kept_of("/server_info", kBody, 401), kBody);
  for (const std::string_view route : {"/tokenize", "/info/tokenize", "/tokenize?for=/props", "/userinfos"})
    EXPECT_EQ(kept_of(route, kBody), kBody) << route;
  EXPECT_EQ(kept_of("/v1/models", "<html>Sign in</html>"), "<html>Sign in</html>");
}

}  // namespace
}  // namespace tooltrace::trace
