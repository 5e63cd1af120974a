#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "kit/wire.hpp"
#include "trace/format.hpp"

namespace tooltrace::kit {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kToken = "a-token-for-the-tests";

HttpMessage get(const std::string& url, std::string_view route, std::string_view token = kToken,
                std::string_view host = "127.0.0.1") {
  return ask(url, fmt::format("GET /_tooltrace/{} HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {}\r\n\r\n", route,
                              host, token));
}

Json answer_of(const std::string& url, const std::string& route) { return Json::parse(get(url, "api/" + route).body); }

Arguments with_token() { return {fmt::format("TOOLTRACE_VIEWER_TOKEN={}", kToken)}; }

/// `tooltrace view` of these lines.
class Viewed {
 public:
  explicit Viewed(const std::vector<trace::Line>& lines) : child_({"view", "-"}, with_token(), text_of(lines)) {
    const std::string log = child_.await_log("Ctrl-C");
    url_ = log.substr(log.find("http://"), log.find("/_tooltrace") - log.find("http://"));
  }
  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  static std::string text_of(const std::vector<trace::Line>& lines) {
    std::string text;
    for (const trace::Line& line : lines) text += trace::write_line(line) + "\n";
    return text;
  }

  Child child_;
  std::string url_;
};

TEST(Viewer, NoRouteGivesATraceWithoutTheTokenOrToAForeignHost) {
  const Simulated upstream("vllm");
  Served gateway(upstream.url(), {}, with_token());
  ask(gateway.url(), http_post(kChatPath, request({user("private words")})));
  const Viewed file({round_trip(request({user("private words")}), answer(assistant({call()})))});
  for (const std::string& url : {gateway.url(), file.url()}) {
    const std::string own =
        fmt::format("api/conversations/{}", answer_of(url, "conversations")["conversations"][0]["id"].get<int>());
    for (const std::string& route : {std::string("api/conversations"), std::string("api/runs"), own, own + "/turns/1",
                                     own + "/turns/1/request", own + "/turns/1/curl", own + "/bundle"}) {
      EXPECT_EQ(get(url, route).status(), 200) << route;
      for (const std::string_view wrong : {"", "a-token-for-the-testz"})
        EXPECT_EQ(get(url, route, wrong).status(), 401) << route;
      EXPECT_EQ(get(url, route, kToken, "rebound.example").status(), 403) << route;
    }
    const HttpMessage page = get(url, "", "");
    EXPECT_THAT(page.head, HasSubstr("content-security-policy: default-src 'none'; script-src 'sha256-"));
    EXPECT_THAT(page.body, Not(HasSubstr("private words")));
    for (const std::string& route : {std::string("api/conversations/99"), own + "/turns/2", own + "/turns/1/x",
                                     std::string("api/runs/x"), std::string("api/")})
      EXPECT_EQ(get(url, route).status(), 404) << route;
  }
  EXPECT_THAT(gateway.await_log("viewer"), Not(HasSubstr(std::string(kToken))));
  expect_refusal({"view", "-"}, "16 or more", {"TOOLTRACE_VIEWER_TOKEN=short"});
}

TEST(Viewer, PagesFiltersAndSearchesTheList) {
  std::vector<trace::Line> lines;
  for (int number = 0; number < 130; ++number) {
    const std::string reply = number % 10 == 0 ? assistant({}, "", block(invoke())) : assistant({}, "", "Done.");
    lines.emplace_back(round_trip(request({user(fmt::format("Task {} für dich", number))}), answer(reply)));
  }
  const Viewed file(lines);
  const auto count = [&](const std::string& query) {
    std::set<int> ids;
    for (Json page = {{"before", ""}}; page.contains("before");) {
      page = answer_of(file.url(), fmt::format("conversations?{}&before={}", query, page["before"].dump()));
      for (const Json& row : page["conversations"]) EXPECT_TRUE(ids.insert(row["id"].get<int>()).second);
    }
    return ids.size();
  };
  EXPECT_EQ(count(""), 130);
  EXPECT_EQ(count("verdict=broken&boundary=parser"), 13);
  EXPECT_EQ(count("boundary=history"), 0);
  EXPECT_EQ(count("search=INVOKE-not-parsed+120+f%C3%BCr"), 1);
}

TEST(Viewer, MarksARefusedReplayOnTheTurnThatWasLost) {
  const Viewed file({round_trip(request({user()}), answer(assistant({call()}))),
                     refused(request({user(), assistant({call()}, ""), result()}),
                             "The `reasoning_content` in the thinking mode must be passed back to the API.")});
  const Json turns = answer_of(file.url(), "conversations/1")["turns"];
  EXPECT_EQ(turns[0]["marks"], Json({"passed", "passed", "passed", "passed", "passed", "failed"}));
  EXPECT_EQ(turns[1]["marks"][5], "not observed");
  EXPECT_EQ(answer_of(file.url(), "conversations/1/turns/1")["sequel"]["fields"][0],
            Json({{"field", "reasoning_content"}, {"same", false}, {"before", "\"Look first.\""}}));
}

TEST(Viewer, ItsCurlCommandSendsTheSameBytes) {
  FakeServer server(http_answer("{}"));
  for (const std::string& body : {request({user("it's $(touch x) `id` \\")}), std::string("not JSON \x1b[201~\r\n")}) {
    trace::Exchange exchange = round_trip(body, "{}");
    exchange.url = server.url() + std::string(kChatPath);
    const Viewed file({exchange});
    const std::string command = get(file.url(), "api/conversations/1/turns/1/curl").body;
    EXPECT_THAT(command, Not(HasSubstr("\x1b")));
    run_shell(command, {"TOOLTRACE_API_KEY=not-for-a-file"});
    EXPECT_EQ(server.requests().back().body, body);
    EXPECT_THAT(server.requests().back().head, Not(HasSubstr("authorization")));
  }
}

}  // namespace
}  // namespace tooltrace::kit
