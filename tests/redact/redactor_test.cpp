#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conversation/schema.hpp"
#include "json/string.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"
#include "kit/responses.hpp"
#include "kit/written_answer.hpp"
#include "protocol/answer_reader.hpp"
#include "redact/redactor.hpp"
#include "servers/raw_completion.hpp"
#include "trace/format.hpp"

namespace tooltrace::kit {
namespace {

using redact::Redactor;
using testing::AllOf;

using testing::HasSubstr;
using testing::Not;

trace::Exchange redacted(const trace::Exchange& exchange, redact::Kinds kept = 0) {
  return std::get<trace::Exchange>(Redactor(kept).line(exchange));
}

/// Numbers the placeholders in the order in which they first appear.
std::string numbered(std::string text) {
  constexpr std::size_t kSize = std::string_view("redacted-0123456789").size();
  int count = 0;
  for (std::size_t at = text.find("redacted-"); at != std::string::npos; at = text.find("redacted-"))
    replace_all(text, text.substr(at, kSize), fmt::format("P{}", ++count));
  return text;
}

std::string redacted_note(trace::Note::Kind kind, const std::string& json) {
  return numbered(trace::write_line(Redactor().line(trace::Note{kind, json})));
}

TEST(Redactor, KeepsOrderAndAbsentNullAndEmpty) {
  const std::string body =
      R"({"messages":[{"role":"user","name":"ann","content":"hi"},{"content":null,"role":"assistant","reasoning_content":"","reasoning_opaque":"hi"},)"
      R"({"role":"user","content":"ho"}],"metadata":{"acme":4,"user_id":"ann"},"max_tokens":9})";
  EXPECT_EQ(
      numbered(redacted(round_trip(body, "")).request),
      R"({"messages":[{"role":"user","name":"P1","content":"P2"},{"content":null,"role":"assistant","reasoning_content":"","reasoning_opaque":"P2"},)"
      R"({"role":"user","content":"P3"}],"metadata":{"P4":7001,"user_id":"P1"},"max_tokens":9})");
}

TEST(Redactor, ReasoningInEncryptedContentIsHiddenAndStillRecognised) {
  const std::string item = ollama_item("Zanzibar first.");
  for (const std::string& body : {response_of(item), stream_of(item, item)}) {
    const trace::Exchange hidden = redacted(responses_trip(responses_request(item), body));
    EXPECT_THAT(hidden.request + hidden.answer, Not(HasSubstr("Zanzibar")));
    const std::string text = read_answer(Protocol::responses, hidden.answer).message.reasoning.text;
    EXPECT_THAT(text, testing::StartsWith("redacted-"));
    EXPECT_THAT(hidden.request, HasSubstr(R"("encrypted_content":")" + text));
  }
  const std::string compaction = responses_request(R"({"type":"compaction","encrypted_content":"Zanzibar"})");
  EXPECT_THAT(redacted(responses_trip(compaction, ""), redact::kReasoning).request, Not(HasSubstr("Zanzibar")));
}

TEST(Redactor, OnlyTheProtocolsOwnNumbersStay) {
  constexpr std::string_view kData = R"("text":"a","balance":98765.43,"code":987,"index":98765,"version":"9.8.765"})";
  for (const std::string_view start : {"{", R"({"type":"text",)"}) {
    const std::string body =
        request({fmt::format(R"({{"role":"tool","content":{}{}}})", start, kData)}, R"(,"top_p":0.95,"limit":98765)");
    const trace::Exchange hidden =
        redacted(round_trip(body, R"({"error":{"code":400,"value":98765,"status":98765}})", 400));
    EXPECT_THAT(numbered(hidden.request),
                AllOf(HasSubstr(R"("top_p":0.95)"), Not(HasSubstr("987")), Not(HasSubstr("765"))));
    EXPECT_THAT(numbered(hidden.answer), AllOf(HasSubstr(R"("code":400)"), Not(HasSubstr("987"))));
  }
}

TEST(Redactor, KeepsOurOwnAdviceOnTheRawCompletion) {
  trace::Exchange exchange = round_trip(request({user()}), answer(assistant({call()})));
  for (const std::string_view server : {"vllm", "sglang", "deepseek", ""}) {
    for (const Protocol protocol : kProtocols) {
      exchange.raw_unavailable = servers::raw_advice(server, protocol, true);
      EXPECT_EQ(redacted(exchange).raw_unavailable, exchange.raw_unavailable);
    }
  }
}

TEST(Redactor, TwoBundlesShareNoPlaceholder) {
  const trace::Exchange exchange = round_trip(request({user()}), "");
  EXPECT_NE(redacted(exchange).request, redacted(exchange).request);
}

TEST(Redactor, KeepsMarkupWithItsDamage) {
  trace::Exchange exchange = round_trip(request({user()}), answer(assistant({}, "", "text")));
  exchange.raw = marked(
      "Plan.</think>See.\n<§toolcalls>\n<§invoke name=\"read\">\n<§parameter name=\"path\" "
      "string=\"true\">/etc/x</§parameter>\n"
      "<§parameter name=\"mine\" string=\"false\">[12, \"a\"</§parameter>\n<§invoke nam");
  EXPECT_EQ(numbered(redacted(exchange).raw.value()),
            marked("P1</think>P2\n<§toolcalls>\n<§invoke name=\"read\">\n<§parameter name=\"path\" "
                   "string=\"true\">P3</§parameter>\n"
                   "<§parameter name=\"P4\" string=\"false\">[7001, \"P5\"</§parameter>\n<§invoke P6"));
}

TEST(Redactor, AQuotationOfPrivateTextDoesNotBecomeALostCall) {
  const std::string text = "It has:\n" + invoke() + "\nI will not run it.";
  trace::Exchange exchange = round_trip(request({user("Explain " + invoke())}), answer(say("assistant", text)));
  exchange.raw = "Plan.</think>" + text;
  EXPECT_EQ(diagnose({redacted(exchange)}).health, diagnosis::Health::healthy);
}

TEST(Redactor, JoinsAStreamsPiecesAndDropsItsTokens) {
  trace::Exchange exchange = round_trip(request({user()}), "");
  exchange.streamed = true;
  const std::string first =
      chunk(R"({"content":"my key is sk-abcdefgh"},"token_ids":[4711],"logprobs":{"content":[{"token":"my"}]})");
  exchange.answer = first + chunk(R"({"content":"ijklmnopqrstu, you see"})", "stop") + std::string(kDone);
  exchange.arrivals = {{Micros(5), first.size()}, {Micros(9), exchange.answer.size() - first.size()}};

  const trace::Exchange hidden = redacted(exchange);
  EXPECT_EQ(numbered(protocol::read_stream(Protocol::chat, hidden.answer).message.text), "P1");
  EXPECT_THAT(hidden.answer, AllOf(Not(HasSubstr("4711")), Not(HasSubstr("token\""))));
  EXPECT_EQ(hidden.arrivals[0].bytes + hidden.arrivals[1].bytes, hidden.answer.size());
  EXPECT_EQ(numbered(protocol::read_stream(Protocol::chat, redacted(exchange, redact::kAnswers).answer).message.text),
            "my key is P1, you see");
}

TEST(Redactor, KeepsOnlyTheKindThatIsNamed) {
  trace::Exchange exchange =
      round_trip(request({user("alpha password=hunter22"),
                          assistant({call(kCallId, R"({"path":"gamma"})")}, R"(,"reasoning_content":"beta")"),
                          result(kCallId, "delta")}),
                 "");
  exchange.prompt = "<｜User｜>alpha password=hunter22<｜Assistant｜><think>beta</think>" + block(invoke("gamma")) +
                    "<｜User｜><tool_result>delta</tool_result>";
  const std::vector<std::pair<redact::Kinds, std::string>> words = {{redact::kPrompts, "alpha"},
                                                                    {redact::kReasoning, "beta"},
                                                                    {redact::kArguments, "gamma"},
                                                                    {redact::kResults, "delta"}};
  for (const auto& [kind, kept_word] : words) {
    const trace::Exchange hidden = redacted(exchange, kind);
    for (const std::string& text : {hidden.request, hidden.prompt.value()}) {
      for (const auto& [other, word] : words) EXPECT_EQ(contains(text, word), other == kind) << word << " in " << text;
      EXPECT_THAT(text, Not(HasSubstr("hunter22")));
    }
  }
}

TEST(Redactor, KeepsKnownErrorTextsAndNotWhatTheyQuote) {
  const auto shown = [](std::string_view message) {
    const trace::Exchange hidden = redacted(refused(request({user()}), message));
    return numbered(protocol::read_whole(Protocol::chat, hidden.answer, true).error.value());
  };
  for (const std::string_view known :
       {"The `reasoning_content` in the thinking mode must be passed back to the API.",
        "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"}) {
    EXPECT_EQ(shown(known), known);
  }
  EXPECT_EQ(shown("Failed to parse input at pos 12: Ann is not at the office of 10.2.3.4"),
            "Failed to parse input at pos 12: P1");
  EXPECT_EQ(shown("cannot read /data/models/input from model.server.internal"), "cannot read P1");
  EXPECT_EQ(shown("Cannot connect to host gpu-node-07:8000"), "Cannot connect to host P1");
  EXPECT_EQ(shown("invalid input_ids=[0, 128803, 19923] at pos 7311"), "invalid input_ids=[0, P1] at pos 7311");
  EXPECT_EQ(shown("validation error: {'content': 'the access code is 482913'}"), "validation error: {'content': 'P1'}");
  EXPECT_EQ(shown(marked("Failed to parse input at pos 3: <§invoke name=\"read\">x y</§invoke>")),
            marked("Failed to parse input at pos 3: <§invoke name=\"read\">P1</§invoke>"));
}

TEST(Redactor, AResultThatIsJsonIsNoStructure) {
  const std::string body =
      R"({"messages":[{"role":"tool","name":"read","content":[{"type":"file","name":"plan.py","size":5120,"version":"abcdef12"}]}]})";
  EXPECT_EQ(
      numbered(redacted(round_trip(body, "")).request),
      R"({"messages":[{"role":"tool","name":"read","content":[{"type":"file","name":"P1","size":7001,"version":"P2"}]}]})");
}

TEST(Redactor, KeysGoFromTextThatIsKept) {
  const std::string key = "sk-0123456789abcdef0123456789abcdef";
  for (const std::string& text :
       {"\x1b[32m" + key, "key%3D" + key, std::string("run --api-key 0123456789"),
        std::string(R"("password": "a b 0123456789")"), std::string("SECRET_KEY_BASE=0123456789")})
    EXPECT_THAT(redact::Placeholders(redact::kResults).text(text, redact::kResults), Not(HasSubstr("0123456789")));
}

TEST(Redactor, HidesPrivateHostsPathsAndKeysOfTheSetUp) {
  trace::Exchange exchange = round_trip(request({user()}), "");
  exchange.url = "https://gpu7.acme.corp:8443/team-ann/v1/chat/completions?beta=true&who=ann";
  exchange.request_headers = {{"user-agent", "claude-cli/2.1.358"}, {"x-acme-user", "ann"}, {"x-session-id", "4711"}};
  const trace::Exchange hidden = redacted(exchange);
  EXPECT_EQ(numbered(hidden.url), "https://P1.invalid/P2/v1/chat/completions?beta=true&P3=P4");
  EXPECT_EQ(numbered(trace::write_headers(hidden.request_headers)),
            R"({"user-agent":"claude-cli/2.1.358","P1":"P2","x-session-id":"P3"})");
  EXPECT_EQ(
      redacted_note(
          trace::Note::Kind::environment,
          R"({"type":"environment","model":"lab/V4-W4A16","artifact":"/home/ann/v4.gguf","hostname":"gpu7",)"
          R"("launch_flags":"-m /home/ann/v4.gguf --api-key 123456 --host 10.0.0.7 -c 32768 --tool-call-parser=deepseek_v4"})"),
      R"({"type":"environment","model":"lab/V4-W4A16","artifact":"v4.gguf","P1":"P2",)"
      R"("launch_flags":"-m P3 --api-key P4 --host P5 -c 32768 --tool-call-parser=deepseek_v4"})");
}

TEST(Redactor, ArgumentsFitTheirSchemaExactlyIfTheyDidBefore) {
  for_all(400, [](Choices& choices) -> std::string {
    const auto rule = [&] {
      return choices.one_of({R"({"type":"integer","minimum":1,"maximum":5})",
                             R"({"type":"number","exclusiveMaximum":0.5})", R"({"type":"string","pattern":"^a+$"})",
                             R"({"maxLength":3,"minLength":2})", R"({"enum":["aa",3,"x y"]})",
                             R"({"type":"array","items":{"minimum":-2},"uniqueItems":true})", R"({"const":"7"})",
                             R"({"anyOf":[{"type":"string","maxLength":2},{"type":"null"}]})"});
    };
    const auto value = [&] {
      return choices.one_of({"3", "4", "5", "6", "-3", "0.25", "2.5", "1e30", R"("aa")", R"("aaaa")", R"("b")",
                             R"("7")", R"("x y")", "[1,2]", "[2,2.0]", "[-7]", "null"});
    };
    const std::string schema = fmt::format(
        R"({{"type":"object","properties":{{"a":{},"b":{}}},"required":["a"],"additionalProperties":false}})", rule(),
        rule());
    const std::string arguments =
        fmt::format(R"({{"{}":{},"b":{}}})", choices.one_of({"a", "a", "a", "c"}), value(), value());
    const auto fits = [](const std::string& body) {
      const json::Document document(body);
      return !schema_violation(document["tools"].at(0)["input_schema"],
                               document["messages"].at(0)["content"].at(0)["input"]);
    };
    const std::string body = fmt::format(
        R"({{"messages":[{{"role":"assistant","content":[{{"type":"tool_use","name":"t","input":{}}}]}}],"tools":[{{"name":"t","input_schema":{}}}]}})",
        arguments, schema);
    const std::string hidden = Redactor().request(Protocol::messages, body);
    return fits(body) == fits(hidden) ? "" : body + "\n" + hidden;
  });
}

}  // namespace
}  // namespace tooltrace::kit
