#include "trace/format.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include "json/outline.hpp"
#include "kit/files.hpp"
#include "kit/property.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "trace/credentials.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::trace {
namespace {

using testing::HasSubstr;

constexpr std::string_view kLine =
    R"({"url":"http://h/v1/chat/completions","request":{"a":"메모"},"status":200,"response":{}})";

std::string refusal_of(const std::string& text) {
  try {
    kit::parse_trace(text);
  } catch (const Error& refusal) {
    return refusal.what();
  }
  return "";
}

TEST(TraceFormat, AnyExchangeComesBackExactlyFromPortableJson) {
  kit::for_all(1500, [](kit::Choices& choices) {
    const auto bytes = [&] {
      return choices.text({"{", "}", "\"a\":", "1.50", "NaN", R"("\ud83d")", "\xff", "\xed\xa0\x80", "\n", " ",
                           std::string_view("\0", 1), "null"},
                          5);
    };
    const Exchange exchange{.method = std::string(choices.one_of({"POST", "GET"})),
                            .url = "http://h/x",
                            .request_headers = {{"a", "1"}, {"a", "2"}},
                            .request = "{" + bytes() + "}",
                            .status = 200,
                            .answer = bytes(),
                            .streamed = choices.below(2) == 0,
                            .ended = Ended::timeout,
                            .started = Time(Micros(choices.below(60'000))),
                            .duration = Micros(5),
                            .arrivals = {{Micros(3), 4}},
                            .raw = bytes(),
                            .other_members = R"("future":[1.0])"};
    const std::string line = write_line(exchange);
    const bool has_odd_bytes = line.find("_base64") != std::string::npos;
    return kit::parse_trace(line) == std::vector<Line>{exchange} && (json::is_portable(line) || has_odd_bytes)
               ? ""
               : "differs: " + line;
  });
}

TEST(TraceFile, ReadsTheSameAsPeopleSaveIt) {
  const std::string line(kLine);
  const std::vector<Line> clean = kit::parse_trace(line + "\n" + line + "\n");
  const std::vector<std::string> saved = {"\uFEFF" + line + "\r\n\r\n  \r\n" + line, line + line,
                                          line + "\n\uFEFF" + line};
  for (const std::string& text : saved) EXPECT_EQ(kit::parse_trace(text), clean);
  EXPECT_EQ(kit::parse_trace("{\n  \"type\": \"end\"\n}\n{\n  \"type\": \"end\"\n}\n").size(), 2);
}

TEST(TraceFile, ACutLastLineIsAWarningAtEveryLength) {
  for (std::size_t size = 1; size < kLine.size(); ++size) {
    for (const std::string_view ending : {"", "\n"}) {
      std::istringstream input(std::string(kLine).append("\n").append(kLine.substr(0, size)).append(ending));
      int lines = 0;
      std::string warning;
      read_json_lines(
          input, "t", [&](json::Value /*value*/) { ++lines; }, [&](const std::string& text) { warning = text; });
      EXPECT_EQ(lines, 1);
      EXPECT_EQ(warning, "t:2: the last line is cut off, and was left out") << size;
    }
  }
}

TEST(TraceFile, AnErrorNamesTheLineAndTheCause) {
  const std::string first = std::string(kLine) + "\n\n";
  EXPECT_THAT(refusal_of(first + "{\"url\": tru}\n" + first),
              HasSubstr("trace:3: not JSON: a JSON value was expected, at column 12"));
  EXPECT_THAT(refusal_of(first + "{\"url\": \"cut\n" + first),
              HasSubstr("trace:3: not JSON: the line ends inside a value"));
  EXPECT_THAT(refusal_of(first + "{\"url\":\n" + first), HasSubstr("trace:3: not JSON"));
  EXPECT_THAT(refusal_of(first + R"({"url":"u","status":"200"})"),
              HasSubstr("trace:3: \"status\" must be a whole number"));
  EXPECT_THAT(refusal_of(first + R"({"model":"m"})"), HasSubstr("has a \"url\""));
  EXPECT_THAT(refusal_of(R"({"type":"client_event","event":"ran"})"), HasSubstr("trace:1: \"event\" must be"));
  EXPECT_THAT(refusal_of("[1]"), HasSubstr("must be a JSON object"));
  EXPECT_THAT(refusal_of("\xFF\xFE{"), HasSubstr("UTF-16"));
}

TEST(TraceFile, ALineMayBeLongerThanOneRead) {
  const std::string body(3'000'000, 'x');
  const std::vector<Line> lines =
      kit::parse_trace(std::string(kLine) + "\n" + write_line(Exchange{.url = "u", .request = body}));
  EXPECT_EQ(std::get<Exchange>(lines.at(1)).request, body);
}

TEST(Credentials, StayInWhatAModelWroteButNotInAnErrorAfterIt) {
  const std::string text = "data: {\"choices\":[{\"delta\":{\"content\":\"sk-header-secret\"}}]}\n\n";
  const auto stored = [](const std::string& answer) {
    Exchange exchange{.url = "/v1/chat/completions", .request_headers = {{"authorization", "Bearer sk-header-secret"}}};
    exchange.status = 200;
    exchange.answer = answer;
    remove_credentials(exchange);
    return exchange.answer;
  };
  EXPECT_EQ(stored(text), text);
  EXPECT_FALSE(contains(stored(text + "data: {\"error\":{\"message\":\"bad key sk-header-secret\"}}\n\n"), "sk-"));
}

TEST(Credentials, LeaveHeadersUrlsAndEchoes) {
  Exchange exchange{.url = "https://me:hunter2hunter2@h/v1/x?beta=true&api_key=query-secret-1",
                    .request_headers = {{"authorization", "Bearer sk-header-secret"},
                                        {"x-auth-token", "t"},
                                        {"x-note", "sk-header-secret"}},
                    .response_headers = {{"set-cookie", "s=1"}, {"x-ratelimit-remaining-tokens", "9"}},
                    .answer = "bad key sk-header-secret, query-secret-1"};
  remove_credentials(exchange);
  EXPECT_EQ(exchange.url, "https://h/v1/x?beta=true&api_key=REDACTED");
  EXPECT_EQ(exchange.request_headers, (Headers{{"x-note", "REDACTED"}}));
  EXPECT_EQ(exchange.response_headers, (Headers{{"x-ratelimit-remaining-tokens", "9"}}));
  EXPECT_EQ(exchange.answer, "bad key REDACTED, REDACTED");
}

}  // namespace
}  // namespace tooltrace::trace
