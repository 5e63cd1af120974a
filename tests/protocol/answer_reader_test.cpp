#include "protocol/answer_reader.hpp"

#include <gtest/gtest.h>

#include "kit/chat.hpp"
#include "kit/files.hpp"
#include "kit/property.hpp"

namespace tooltrace::protocol {
namespace {

using kit::chunk;

std::string summary(const Answer& answer) {
  std::string text = answer.message.reasoning.text + "|" + answer.message.text + "|";
  for (const Call& call : answer.message.calls) text += call.id + " " + call.name + " " + call.arguments + "|";
  return text + answer.finish_reason + (answer.is_complete() ? "" : " (incomplete)") + answer.error.value_or("");
}

/// A comment of another length in each event keeps the reader off its short cut.
std::string without_two_events_alike(std::string_view stream) {
  std::string varied;
  SseSplitter splitter;
  while (const auto event = splitter.next(stream, true))
    varied.append(":" + std::to_string(varied.size()) + "\n").append(event->span.in(stream));
  return varied;
}

Answer read_in_pieces(Protocol protocol, std::string_view stream, std::size_t piece) {
  StreamReader reader(protocol);
  for (std::size_t size = 0; size < stream.size(); size += piece) reader.advance(stream.substr(0, size));
  return reader.finish(stream);
}

TEST(Sse, GivesTheSameEventsWhereverTheStreamIsSplit) {
  const std::string_view wire = "\uFEFFdata: a\n\n: keep-alive\n\nevent: e\r\ndata:b\r\ndata: c\r\n\r\ndata: cut";
  for (std::size_t at = 0; at <= wire.size(); ++at) {
    SseSplitter splitter;
    std::string seen;
    for (const bool is_final : {false, true}) {
      while (const auto event = splitter.next(is_final ? wire : wire.substr(0, at), is_final)) {
        seen.append(event->name).append("=").append(event->data.value_or("none")).append(event->cut ? "…" : ";");
      }
    }
    EXPECT_EQ(seen, "=a;=none;e=b\nc;=cut…") << at;
  }
}

TEST(StreamReader, ReadsEveryRecordedStreamTheSameInAnyPiecesAndWithoutItsShortCut) {
  int streams = 0;
  for (const auto& path : kit::all_traces()) {
    for (const trace::Line& line : kit::parse_trace(kit::read_file(path))) {
      const auto* exchange = std::get_if<trace::Exchange>(&line);
      if (exchange == nullptr || !exchange->streamed) continue;
      ++streams;
      const Protocol protocol = exchange->protocol().value();
      const std::string expected = summary(read_stream(protocol, without_two_events_alike(exchange->answer)));
      for (const std::size_t piece : {1U, 7U, 300U, 1'000'000U})
        EXPECT_EQ(summary(read_in_pieces(protocol, exchange->answer, piece)), expected) << path;
    }
  }
  EXPECT_GT(streams, 30);
}

TEST(StreamReader, ItsShortCutNeverChangesTheResult) {
  kit::for_all(1500, [](kit::Choices& choices) {
    std::string stream;
    const auto text = [&] { return "\"" + choices.text({"a", "\\n", "\\\"", "\\u00e9"}, 2) + "\""; };
    for (std::size_t events = choices.below(12); events > 0; --events) {
      std::string delta(choices.one_of(
          {R"({"content":$})", R"({"content":$,"reasoning_content":$})", R"({"reasoning":$,"reasoning_content":$})",
           R"({"tool_calls":[{"index":0,"id":"a","function":{"name":"r","arguments":$}}]})",
           R"({"tool_calls":[{"index":1,"function":{"name":$,"arguments":$}}]})"}));
      for (std::size_t at = 0; (at = delta.find('$')) != std::string::npos;) delta.replace(at, 1, text());
      stream += chunk(delta);
    }
    const bool same = summary(read_stream(Protocol::chat, stream)) ==
                      summary(read_stream(Protocol::chat, without_two_events_alike(stream)));
    return same ? "" : "differs on " + stream;
  });
}

TEST(StreamReader, AssemblesChatCallsHoweverServersNumberThem) {
  const auto calls = [](std::string_view first, std::string_view second) {
    const auto delta = [](std::string_view call) { return chunk("{\"tool_calls\":[" + std::string(call) + "]}"); };
    return summary(read_stream(Protocol::chat, delta(first) + delta(second) + chunk("{}", "tool_calls")));
  };
  const std::string_view opening = R"({"index":0,"id":"a","function":{"name":"read","arguments":"{"}})";
  EXPECT_EQ(calls(opening, R"({"index":0,"id":"","function":{"name":"","arguments":"}"}})"), "||a read {}|tool_calls");
  EXPECT_EQ(calls(opening, R"({"index":0,"id":"a","function":{"name":"read","arguments":"}"}})"),
            "||a read {}|tool_calls");
  EXPECT_EQ(calls(opening, R"({"id":"b","function":{"arguments":"}"}})"), "||a read {}|tool_calls");
  EXPECT_EQ(calls(opening, R"({"index":0,"id":"b","function":{"name":"read","arguments":{}}})"),
            "||a read {|b read {}|tool_calls");
}

TEST(StreamReader, KeepsAbsentNullAndEmptyReasoningApart) {
  const auto presence = [](const std::string& stream) {
    return read_stream(Protocol::chat, stream).message.reasoning.presence;
  };
  EXPECT_EQ(presence(chunk(R"({"content":"a"})")), Presence::absent);
  EXPECT_EQ(presence(chunk(R"({"reasoning_content":null})")), Presence::null);
  EXPECT_EQ(presence(chunk(R"({"reasoning_content":""})") + chunk(R"({"reasoning_content":null})")), Presence::present);
}

TEST(WholeAnswers, ErrorsAreReadInEveryServersShape) {
  const auto error = [](std::string_view body) { return read_whole(Protocol::chat, body, true).error; };
  for (const std::string_view body :
       {R"({"error":{"message":"no"}})", R"({"object":"error","message":"no"})", R"({"error":"no"})",
        R"({"type":"error","error":{"message":"no"}})", R"({"detail":"no"})", "no\n"}) {
    EXPECT_EQ(error(body), "no") << body;
  }
  EXPECT_EQ(error(R"({"error":{"message":"outer","metadata":{"raw":"{\"error\":{\"message\":\"inner\"}}"}}})"),
            "outer: inner");
  EXPECT_EQ(summary(read_whole(Protocol::chat, "\n\n" + kit::answer(kit::say("assistant", "error")))), "|error|stop");
}

}  // namespace
}  // namespace tooltrace::protocol
