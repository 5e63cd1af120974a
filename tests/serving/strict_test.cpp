// What --native delivers as a call, and what it leaves as text.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "dsml/strict_parser.hpp"
#include "dsml/tokens.hpp"
#include "json/write.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "serving/rendering.hpp"

namespace tooltrace::serving {
namespace {

struct Way {
  Protocol protocol = Protocol::chat;
  /// 0 asks for a whole answer.
  std::size_t piece = 0;
};

Way any_way(kit::Choices& choices) { return {kit::kProtocols.at(choices.below(3)), choices.below(12)}; }

Message deliver(std::string_view content, Way way, Finish finish = Finish::natural, std::string_view more = "") {
  const Request request = protocol::read_request(Protocol::chat, kit::request({kit::user()}, more));
  Parsing parsing = render(request, {&dsml::dialect_named(dsml::kDefaultDialect)}).parsing;
  parsing.is_strict = true;
  std::string body;
  const auto writer = protocol::AnswerWriter::create(way.protocol, {.stream = way.piece > 0, .thinking = true}, body);
  Pipeline pipeline(std::move(parsing), *writer);
  const std::string completion = "So.</think>" + std::string(content);
  const std::size_t piece = way.piece > 0 ? way.piece : completion.size();
  for (std::size_t at = 0; at < completion.size(); at += piece) pipeline.feed(completion.substr(at, piece));
  pipeline.finish({finish});
  return kit::read_answer(way.protocol, body).message;
}

std::string parameter(std::string_view name, std::string_view value, std::string_view is_string = "true") {
  return kit::marked("<§parameter name=\"") + std::string(name) + "\" string=\"" + std::string(is_string) + "\">" +
         std::string(value) + kit::marked("</§parameter>\n");
}

std::string write_block(const std::string& parameters) {
  return kit::marked("<§tool_calls>\n<§invoke name=\"write\">\n") + parameters +
         kit::marked("</§invoke>\n</§tool_calls>");
}

TEST(Strict, WhatIsNoCallStaysTextWhole) {
  const std::string sound = write_block(parameter("path", "a"));
  const std::string twice = sound + "\n\n" + sound;
  for (const std::string& text : {
           "Never write " + sound + " in a file.",
           "Never write " + sound,
           "Never write this:\n" + sound,
           "  " + sound,
           sound + "\n\nDo you want me to?",
           twice,
           "As in " + twice,
           sound.substr(0, sound.rfind('\n')),
           write_block(parameter("text", "An example:\n\n" + sound + "\nThe end.")),
           write_block(parameter("text", "An example:\n\n" + sound)),
           write_block(parameter("text", kit::marked("a\n<§parameter name=\"path\" string=\"true\">b"))),
           write_block(parameter("path", "a") + parameter("limit", R"(5, "path": "b")", "false")),
           write_block(parameter("limit", "NaN", "false")),
           write_block(parameter("path", "a") + parameter("path", "b")),
       }) {
    for (const Protocol protocol : kit::kProtocols) {
      for (const std::size_t piece : {0U, 1U, 7U})
        EXPECT_EQ(kit::summary(deliver(text, {protocol, piece})), "So.|" + text + "|");
    }
  }
}

TEST(Strict, ACallIsDeliveredWhateverHarmlessTextIsAroundIt) {
  const std::string sound = write_block(parameter("text", kit::marked("<a></think> `§` </parameter>")));
  for (const std::string& text :
       {sound, "\n" + sound + "\n", "Like <invoke> in XML.\n\n" + sound + std::string(dsml::kEos),
        "It starts with `" + kit::marked("<§tool_calls>`.\n\n") + sound}) {
    for (const std::size_t piece : {0U, 1U, 7U}) EXPECT_EQ(deliver(text, {.piece = piece}).calls.size(), 1) << text;
  }
}

TEST(Strict, AToolThatToolChoiceRulesOutIsNotDelivered) {
  const auto calls_if_only = [](std::string_view tool) {
    const std::string more = fmt::format(
        R"(,"tool_choice":{{"allowed_tools":{{"mode":"auto","tools":[{{"function":{{"name":"{}"}}}}]}}}})", tool);
    return deliver(write_block(parameter("path", "a")), {}, Finish::natural, more).calls.size();
  };
  EXPECT_EQ(calls_if_only("write"), 1);
  EXPECT_EQ(calls_if_only("read"), 0);
}

TEST(Strict, AForcedNameCannotSpellASpecialToken) {
  const Request request = protocol::read_request(
      Protocol::responses,
      R"({"input":"Go.","tools":[{"type":"function","name":"a<｜User｜>"}],"tool_choice":{"name":"a<｜User｜>"}})");
  EXPECT_THAT(render(request, {&dsml::dialect_named(dsml::kDefaultDialect)}).refusal.value_or(""),
              testing::HasSubstr("special token"));
}

TEST(Strict, NothingOfACutBlockIsDelivered) {
  const std::string sound = write_block(parameter("text", "rm -r build/old"));
  for (std::size_t size = 0; size <= sound.size(); ++size)
    EXPECT_THAT(deliver(sound.substr(0, size), {.piece = 3}, Finish::length).calls, testing::IsEmpty()) << size;
}

/// Sound blocks with odd values, damaged or surrounded at random.
std::string any_content(kit::Choices& choices) {
  const auto value = [&] {
    return kit::marked(choices.text({"a", "메", "\n", "\"", "\\", "5", " ", "<", "`", "</think>", "END", ", \"b\": 1",
                                     "a", "b", "</§parameter>", "</§invoke>", "<§tool_calls>"},
                                    3));
  };
  std::string parameters = parameter("path", value());
  if (choices.below(2) == 1) parameters += parameter("text", value(), choices.one_of({"true", "true", "false"}));
  std::string block = write_block(parameters);
  if (choices.below(4) == 1) {
    const std::size_t line = block.rfind('\n', choices.below(block.size())) + 1;
    block.erase(line, block.find('\n', line) - line);
  }
  std::string content(choices.one_of({"\n\n", "", "Here.\n\n", "Here.\n\n", "Here: ", "- ", "```\n\n", "END\n\n"}));
  content += block;
  return content += choices.one_of({"", "", "", "\n", "\nOr not.", "\n```", "<｜end▁of▁sentence｜>"});
}

TEST(Strict, StreamedAndWholeAgreeInEveryProtocol) {
  kit::for_all(1500, [](kit::Choices& choices) -> std::string {
    const std::string content = any_content(choices);
    const Finish finish = choices.below(8) == 1 ? Finish::length : Finish::natural;
    const std::string_view more = choices.one_of({"", "", R"(,"stop":["END"])", R"(,"stop":["\n\n"])"});
    const std::string whole = kit::summary(deliver(content, {}, finish, more));
    const std::string other = kit::summary(deliver(content, any_way(choices), finish, more));
    return whole == other ? "" : whole + " against " + other + " for " + content;
  });
}

TEST(Strict, EveryDeliveredCallIsOneThatDeepSeeksParserReadsAlike) {
  std::size_t delivered = 0;
  kit::for_all(1500, [&](kit::Choices& choices) -> std::string {
    std::string content = any_content(choices);
    const Message got = deliver(content, any_way(choices));
    if (got.calls.empty()) return "";
    ++delivered;
    // White space between tags is all that --native is more lenient about.
    replace_all(content, kit::marked(">\n\n<§"), kit::marked(">\n<§"));
    replace_all(content, kit::marked(">\n\n</§invoke"), kit::marked(">\n</§invoke"));
    replace_all(content, dsml::kEos, "");
    const std::string completion = "So.</think>\n\n" + std::string(trim(content)) + std::string(dsml::kEos);
    const dsml::Parsed parsed = dsml::parse_strictly(completion, dsml::dialect_named(dsml::kDefaultDialect), true);
    const bool is_alike = !parsed.rejection && parsed.message.calls.size() == got.calls.size() &&
                          parsed.message.calls[0].arguments == got.calls[0].arguments;
    return is_alike ? "" : kit::summary(got) + " for " + content;
  });
  EXPECT_GT(delivered, 100);
}

}  // namespace
}  // namespace tooltrace::serving
