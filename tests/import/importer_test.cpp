#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/importer.hpp"
#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/simulated.hpp"
#include "support/crypto.hpp"
#include "support/shell.hpp"
#include "trace/format.hpp"

namespace tooltrace::kit {
namespace {

using testing::HasSubstr;

std::vector<trace::Line> imported(const Texts& files, const std::string& server = "") {
  std::vector<trace::Line> lines;
  import::Importer importer([&](trace::Line line) { lines.push_back(std::move(line)); }, [](const std::string&) {},
                            {server});
  for (const std::string& text : files) {
    std::istringstream input(text);
    importer.read(input, "file");
  }
  importer.finish();
  return lines;
}

std::string pretty(const std::string& json) { return nlohmann::ordered_json::parse(json).dump(2); }

/// It is the same however people save it.
void expect_outcome(const std::string& text, std::string_view expected, const std::string& server = "") {
  std::string windows = text;
  replace_all(windows, "\r\n", "\n");
  replace_all(windows, "\n", "\r\n");
  for (const std::string& saved : {text, "\uFEFF" + windows, "\n\n" + text + "\n\n\n", "````text\n" + text + "\n````\n",
                                   "This is what I got:\r\n\r\n````\r\n" + windows + "\r\n````\r\nAny idea?"}) {
    if (saved.starts_with("This") && contains(text, "</think>") && !contains(text, "{")) continue;
    EXPECT_EQ(outcome(imported({saved}, server)), expected) << saved;
  }
}

constexpr std::string_view kReasoningError =
    R"({"error":{"message":"The `reasoning_content` in the thinking mode must be passed back to the API.","type":"invalid_request_error"}})";
constexpr std::string_view kMissing = "broken at history: reasoning-missing";

std::string dropped() { return request({user("It's \"메모\" $HOME\n!"), assistant({call()}, ""), result()}); }
std::string leak() { return answer(say("assistant", block(invoke()))); }

TEST(Import, ARequestAloneIsCheckedAgainstTheServersContract) {
  expect_outcome(dropped(), kMissing, "deepseek");
  expect_outcome(pretty(dropped()), "healthy: reasoning-dropped?", "vllm");
  expect_outcome(dropped(), "healthy: reasoning-dropped?");
  expect_outcome(request({user(), assistant({call()}), result()}), "healthy", "deepseek");
  expect_outcome(request({user(), assistant({call()}), result("other"), user(), assistant({}), user()}),
                 "inconclusive at harness or history: result-missing");
  expect_outcome(request({user(), result(), user()}), "broken at history: result-without-call");
  const std::string misplaced = request({user(), assistant({call()}), say("system", "Note."), result()});
  expect_outcome(misplaced, "broken at history: result-misplaced", "deepseek");
  expect_outcome(misplaced, "healthy: result-misplaced?", "sglang");
  expect_outcome(request({user()}, R"(,"tool_choice":"required")"), "broken at request: tool-choice-refused",
                 "deepseek");
  expect_outcome(request({user()}, R"(,"tool_choice":"required")"), "healthy", "vllm");
  expect_outcome(request({user(), assistant({call(kCallId, "{\"pa")}), result()}), "broken at history: history-refused",
                 "llama.cpp");
}

TEST(Import, AListOfMessagesInEachProtocol) {
  expect_outcome(fmt::format("[{},\n{},\n{}]", user(), assistant({call()}, ""), result()), kMissing, "deepseek");
  expect_outcome(fmt::format("{}\n{}\n{}", user(), assistant({call()}, ""), result()), kMissing, "deepseek");
  expect_outcome(fmt::format("[{},{}]", user(), say("assistant", block(invoke()))),
                 "broken at parser: invoke-not-parsed");
  expect_outcome(
      R"([{"role":"user","content":"Hi"},{"type":"function_call","call_id":"c","name":"read","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":"a"}])",
      kMissing, "deepseek");
  expect_outcome(
      R"([{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"read","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}])",
      kMissing, "deepseek");
}

TEST(Import, AnAnswerOrAnErrorAlone) {
  expect_outcome(pretty(leak()), "broken at parser: invoke-not-parsed");
  expect_outcome(answer(assistant({call()})), "healthy");
  expect_outcome(answer(assistant({call(kCallId, "{\"pa")}), "length"), "broken at model: output-cut");
  expect_outcome(std::string(kReasoningError), kMissing);
  expect_outcome(R"({"object":"error","message":"CUDA out of memory","code":500})", "broken at runtime: server-error");
  expect_outcome(R"({"error":{"message":"Bad things"}})", "inconclusive at request or history: request-refused");
  expect_outcome(
      "openai.BadRequestError: Error code: 400 - {'error': {'message': 'Thinking mode does not support this "
      "tool_choice'}}",
      "broken at request: tool-choice-refused");
}

TEST(Import, AStreamInEachProtocolEvenWithoutItsBlankLines) {
  const Simulated leaking("vllm", {"leak"});
  const std::vector<std::pair<std::string, std::string>> asks = {
      {"/v1/chat/completions", request({user()}, R"(,"stream":true)")},
      {"/v1/messages",
       R"({"stream":true,"messages":[{"role":"user","content":"Hi"}],"tools":[{"name":"read","input_schema":{"type":"object"}}]})"},
      {"/v1/responses", R"({"model":"m","stream":true,"input":"Hi","tools":[{"type":"function","name":"read"}]})"}};
  for (const auto& [path, body] : asks) {
    std::string stream = leaking.post(path, body).second;
    expect_outcome(stream, "broken at parser: invoke-not-parsed");
    expect_outcome(body + stream, "broken at parser: invoke-not-parsed");
    expect_outcome(stream.substr(0, stream.size() / 3), "broken at runtime: stream-cut");
    replace_all(stream, "\n\n", "\n");
    expect_outcome(stream, "broken at parser: invoke-not-parsed");
  }
}

TEST(Import, ARawCompletionJudgesOnlyTheModel) {
  expect_outcome("Look.</think>\n\n" + block(invoke()), "healthy");
  expect_outcome("Look.</think>\n\n" + invoke(), "healthy: wrapper-damaged?");
  expect_outcome(marked("Look.</think>\n\n<§tool_calls>\n<§invoke name=\"read\">\n<§parameter name=\"path\" "
                        "string=\"true\">a\n</§invoke>\n</§tool_calls>"),
                 "broken at model: markup-broken");
  expect_outcome(marked("Done.</§parameter></§invoke></§tool_calls>"),
                 "inconclusive at model or parser: markup-partial");
  EXPECT_EQ(outcome(imported({"So.</think>Like this:\n```json\n" + dropped() + "\n```"}, "deepseek")), "healthy");
  EXPECT_EQ(outcome(imported({request({user()}), "Look.</think>\n\n" + block(invoke()), answer(say("assistant", ""))})),
            "broken at parser: invoke-not-parsed");
}

TEST(Import, ACommentBeforeATraceChangesNothing) {
  const std::string line = trace::write_line(round_trip(request({user()}), answer(assistant({}, "", block(invoke())))));
  for (const std::string comment : {"// exported today\n", "# one\r\n\r\n# two\r\n"})
    EXPECT_EQ(run({"diagnose", "-"}, {}, fmt::format("{}{}\n{}", comment, line, trace::Note::end().json)).out,
              run({"diagnose", "-"}, {}, line).out);
}

TEST(Import, ACurlCommandAsEachShellAndBrowserWritesIt) {
  const std::string url = "https://api.deepseek.com/chat/completions";
  std::string ansi = dropped();
  for (const auto& [from, to] : {std::pair("\\", "\\\\"), {"'", "\\'"}, {"!", "\\u0021"}}) replace_all(ansi, from, to);
  std::string doubled = dropped();
  for (const std::string mark : {"\\", "\"", "$"}) replace_all(doubled, mark, "\\" + mark);
  std::string carets = doubled;
  for (const std::string mark : {"\\", "\"", "{", "}"}) replace_all(carets, mark, "^" + mark);
  for (const std::string& command :
       {fmt::format("$ curl -sS {} \\  \n  -H 'Authorization: Bearer sk-secret-key' \\\n  -d {} | jq .", url,
                    shell_word(pretty(dropped()))),
        fmt::format("curl {} -d {}|jq .", url, shell_word(dropped())),
        fmt::format("curl '{}' \\\n  --data-raw $'{}'", url, ansi),
        fmt::format("curl --json \"{}\" \r{}", doubled, url),
        fmt::format("curl {} -d @- <<'END'\n{}\nEND\n", url, pretty(dropped())),
        fmt::format("curl ^\"{}^\" ^\n  --data-raw ^\"{}^\"", url, carets)}) {
    expect_outcome(command, kMissing);
    const trace::Exchange exchange = std::get<trace::Exchange>(imported({command}).back());
    EXPECT_EQ(nlohmann::json::parse(exchange.request), nlohmann::json::parse(dropped())) << command;
    EXPECT_EQ(header(exchange.request_headers, "authorization"), "");
  }
  expect_outcome(fmt::format("curl $BASE/v1/chat/completions -d {}\n{}", shell_word(request({user()})), leak()),
                 "broken at parser: invoke-not-parsed");
}

TEST(Import, ARawHttpExchange) {
  expect_outcome(fmt::format("POST /v1/chat/completions HTTP/1.1\r\nHost: a:1\r\n\r\n{}HTTP/1.1 100 "
                             "Continue\r\n\r\nHTTP/1.1 400 Bad Request\r\n\r\n{}",
                             dropped(), kReasoningError),
                 kMissing);
  const std::string body = leak();
  expect_outcome(fmt::format("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                             body.substr(0, 9), body.size() - 9, body.substr(9)),
                 "broken at parser: invoke-not-parsed");
  expect_outcome("HTTP/2 502 \nserver: nginx\n\n<html>Bad Gateway</html>", "broken at runtime: server-error");
}

TEST(Import, WhatTheRealCurlPrints) {
  const Simulated hosted("deepseek", {"leak"});
  for (const std::string flags : {"-v", "-sv", "-si"}) {
    for (const auto& [body, expected] :
         {std::pair(dropped(), kMissing),
          {request({user()}, R"(,"stream":true)"), "broken at parser: invoke-not-parsed"}}) {
      const std::string command = fmt::format("curl {} {}{} -d {}", flags, hosted.url(), kChatPath, shell_word(body));
      const std::string printed = run_shell(command + " 2>&1").out;
      expect_outcome(printed, expected);
      expect_outcome(fmt::format("$ {}\n{}", command, printed), expected);
    }
  }
}

TEST(Import, ABrowsersArchive) {
  const auto entry = [](const std::string& time, const std::string& body, int status, const nlohmann::json& content) {
    return nlohmann::json{
        {"startedDateTime", time},
        {"request", {{"method", "POST"}, {"url", "http://a/v1/chat/completions"}, {"postData", {{"text", body}}}}},
        {"response", {{"status", status}, {"content", content}}}};
  };
  const nlohmann::json first = entry("2027-01-02T19:00:00.120+09:00", request({user("It's \"메모\" $HOME\n!")}), 200,
                                     {{"text", to_base64(answer(assistant({call()})))}, {"encoding", "base64"}});
  const auto archive = [](const nlohmann::json& entries) {
    return nlohmann::json{{"log", {{"entries", entries}}}}.dump(2);
  };
  const std::string both = archive({entry("2027-01-02T10:00:01Z", dropped(), 400, {{"text", kReasoningError}}), first});
  expect_outcome(both, kMissing);
  std::string garbled = chunk(say("assistant", block(invoke())), "stop");
  replace_all(garbled, "｜", "ï½œ");
  expect_outcome(archive(nlohmann::json::array(
                     {entry("", request({user()}), 200, {{"text", garbled}, {"mimeType", "text/event-stream"}})})),
                 "broken at parser: invoke-not-parsed");
  EXPECT_EQ(diagnose(imported({both})).cause()->exchange, 2);
  expect_outcome(archive(nlohmann::json::array({entry("", request({user()}), 200, {{"size", 0}})})), "healthy");
  expect_outcome(archive(nlohmann::json::array({entry("", request({user()}), 0, {{"size", 0}})})),
                 "broken at runtime: no-answer");
}

TEST(Import, AServersLog) {
  const std::string start =
      "INFO 05-20 10:21:11 [api_server.py:1043] vLLM API server version 0.20.0\nINFO 05-20 10:21:11 [utils.py:3] "
      "non-default args: {'api_key': ['sk-hidden'], 'tool_call_parser': 'hermes'}\n";
  const std::string crash =
      start +
      "Traceback (most recent call last):\nKeyError: 'scale_fmt'\nRuntimeError: Engine core initialization failed.";
  expect_outcome(crash, "broken at runtime: no-answer flag-missing?");
  EXPECT_THAT(diagnose(imported({crash})).cause()->known.at(0).text, HasSubstr("vllm/issues/41604"));
  EXPECT_EQ(diagnose(imported({crash})).environment.launch_flags, "from the log: tool_call_parser': 'hermes'");
  const std::string served =
      "[2027-01-02 10:00:00] INFO: Application startup complete.\n[2027-01-02 10:00:01] INFO: \"GET /favicon.ico "
      "HTTP/1.1\" 404\n";
  expect_outcome(served, "healthy");
  expect_outcome(served +
                     "ERROR \"auto\" tool choice requires --enable-auto-tool-choice\nINFO: \"POST /v1/chat/completions "
                     "HTTP/1.1\" 400 Bad Request",
                 "broken at request: tools-not-enabled");
  EXPECT_EQ(outcome(imported({served + "ERROR CUDA error\n\n", answer(assistant({call()}))})), "healthy");
}

TEST(Import, EveryTraceKeepsItsVerdictAsOneArrayAndInAFence) {
  for (const fs::path& path : traces_in(source_dir() / "tests/data/cases")) {
    const std::string text = read_file(path);
    const std::string expected = outcome(imported({text}));
    EXPECT_EQ(outcome(imported({"```jsonl\n" + text + "```"})), expected) << path;
    EXPECT_EQ(outcome(imported({fmt::format("[{}]", fmt::join(split(trim(text), '\n'), ",\n"))})), expected) << path;
  }
}

TEST(Import, AFolderIsReadInTurnOrderHoweverItsFilesAreNamed) {
  const Texts bodies = {request({user()}), answer(assistant({call()})),
                        request({user(), assistant({call()}, ""), result()}), std::string(kReasoningError)};
  for (const Texts& names :
       std::vector<Texts>{{"9.json", "10.json", "11.json", "12.json"},
                          {"request1.json", "response1.json", "request2.json", "response2.json"},
                          {"request-399.json", "response-399.json", "request-400.json", "response-400.json"},
                          {"request.json", "response.json", "next_request.json", "error-400.json"},
                          {"first-request.txt", "first-answer.txt", "second-request.txt", "second-answer.txt"}}) {
    const TempDir folder;
    for (std::size_t index = names.size(); index-- > 0;) write_file(folder / names[index], bodies[index]);
    write_file(folder / "notes.md", "Saved on Monday.");
    const Finished finished = run({"diagnose", folder.path()});
    EXPECT_THAT(finished.out,
                testing::AllOf(HasSubstr("2 exchanges, 1 call"), HasSubstr("error at history, exchange 2"),
                               HasSubstr("returned reasoning")))
        << names[0];
    EXPECT_THAT(finished.err, HasSubstr("left out"));
  }
}

TEST(Import, AnythingElseNamesWhatWasExpected) {
  for (const std::string& text : Texts{"Dear team, the temperature is high.", R"({"name":"app","version":"1"})",
                                       "[1,2]", "", "a,b\n1,2", std::string("\x89PNG\0\0", 6)}) {
    const Finished finished = run({"diagnose", "-"}, {}, text);
    EXPECT_EQ(finished.status, 2) << text;
    EXPECT_THAT(finished.err, HasSubstr("a HAR file, a curl command")) << text;
  }
  EXPECT_THAT(run({"diagnose", "-"}, {}, "curl http://a/v1/messages -d @body.json").err,
              HasSubstr("reads its body from body.json"));
  EXPECT_THAT(run({"diagnose", "-"}, {}, "curl http://a/v1/messages -d '{").err, HasSubstr("never closed"));
}

}  // namespace
}  // namespace tooltrace::kit
