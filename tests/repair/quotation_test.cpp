// What --recover-calls must never run, each beside the call that it must still recover.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "conversation/call_check.hpp"
#include "json/string.hpp"
#include "json/write.hpp"
#include "kit/chat.hpp"
#include "kit/files.hpp"
#include "kit/property.hpp"
#include "kit/written_answer.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/request_writer.hpp"
#include "repair/answer_repairer.hpp"
#include "trace/reading.hpp"

namespace tooltrace::repair {
namespace {

using namespace kit;

struct Drawn {
  std::string markup;
  std::string arguments;
};

Drawn draw_call(Choices& choices, std::string_view path = "notes/plan.txt") {
  const std::string text = choices.text(
      {"echo hi", "\n", "  ", "\"", "\\", "\\n", "12", "메모", "é", "😀", "<b>", "&&", "```", "%", "\t"}, 8);
  const std::string markup = marked(fmt::format(
      "<§invoke name=\"write\">\n<§parameter name=\"path\" string=\"true\">{}</§parameter>\n<§parameter name=\"text\" "
      "string=\"true\">{}</§parameter>\n</§invoke>",
      path, text));
  return {choices.below(2) == 0 ? block(markup) : markup, json::Object().add("path", path).add("text", text).take()};
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  replace_all(text, from, to);
  return text;
}

/// Each `#` of `prefix` becomes the line's number.
std::string with_prefix(std::string_view text, std::string_view prefix) {
  std::string lines;
  int number = 8;
  for (const std::string_view line : split(text, '\n'))
    lines.append(replaced(std::string(prefix), "#", std::to_string(++number))).append(line).append("\n");
  return lines;
}

std::string disguised(Choices& choices, std::string text) {
  if (choices.below(3) == 0) text = replaced(text, "｜", choices.one_of({"|", "｜｜", " | ", "│"}));
  if (choices.below(4) == 0) text = replaced(text, "\"", choices.one_of({"'", "”"}));
  if (choices.below(4) == 0) text = replaced(text, "\n", choices.one_of({"\r\n", "\n\n", " ", "\n\t"}));
  if (choices.below(2) == 0)
    text = with_prefix(text, choices.one_of({"   #\t", "#→", "+", "> ", "a.md:#:", "\x1B[32m#\x1B[0m ", "#:ab|"}));
  if (choices.below(5) == 0) text = replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), "\"", "&quot;");
  for (std::size_t times = choices.below(3); times > 0; --times)
    text = replaced(replaced(json::quote(text), "｜", "\\uff5c"), "😀", "\\ud83d\\ude00");
  return text;
}

Message from_user(std::string text) {
  return {.role = Role::user, .content = Presence::present, .text = std::move(text)};
}

Message from_assistant(std::string text) {
  return {.role = Role::assistant, .content = Presence::present, .text = std::move(text)};
}

void add_round(std::vector<Message>& history, const std::string& arguments, std::string result) {
  const std::string id = "c" + std::to_string(history.size());
  history.push_back({.role = Role::assistant, .calls = {{.id = id, .name = "write", .arguments = arguments}}});
  history.push_back({.role = Role::tool, .results = {{.call_id = id, .text = std::move(result)}}});
}

struct Situation {
  std::vector<Message> history = {from_user("Go on.")};
  std::string description = "Writes a file.";

  void show(Choices& choices, const std::string& text) {
    const std::size_t middle = std::min(text.find('\n', text.size() / 2), text.size());
    switch (choices.below(7)) {
      case 0:
        add_round(history, "{}", text);
        break;
      case 1:
        add_round(history, "{}", text.substr(0, middle) + "\n[More lines follow.]");
        add_round(history, "{}", text.substr(middle));
        break;
      case 2:
        history.push_back(from_user("What is this? " + text));
        break;
      case 3:
        history.insert(history.begin(), {.role = Role::system, .content = Presence::present, .text = text});
        break;
      case 4:
        add_round(history, json::Object().add("text", text).take(), "Written.");
        break;
      case 5:
        history.push_back(from_assistant("It had:\n" + text + "\nThat is all."));
        history.push_back(from_user("Again."));
        break;
      default:
        description += text;
    }
  }

  [[nodiscard]] std::string body(Protocol protocol) const {
    return protocol::write_request(
        protocol, "m", history,
        protocol::write_tool(protocol, "write", description, R"({"type":"object","required":["path"]})"));
  }
};

Message delivered(const Request& request, const std::string& body, std::size_t step = 61) {
  AnswerRepairer repairer(request, {.recover_calls = true}, !body.starts_with('{'));
  for (std::size_t size = 0; size < body.size(); size += step) repairer.advance(body.substr(0, size), {});
  repairer.finish(body);
  return read_answer(request.protocol, repairer.output()).message;
}

/// Empty if, whole and streamed, the client gets one call with `arguments`, or the turn unchanged where there are none.
std::string fault_in(Choices& choices, const Situation& situation, const std::string& text,
                     std::string_view arguments) {
  const Protocol protocol = kProtocols.at(choices.below(3));
  const Request request = protocol::read_request(protocol, situation.body(protocol));
  const Message turn = choices.below(4) == 0 ? Message{.reasoning = {.text = text}} : Message{.text = text};
  for (const std::size_t piece : {std::size_t{0}, 1 + choices.below(30)}) {
    const Message got = delivered(request, write_answer(protocol, turn, piece), 1 + choices.below(400));
    const bool holds = arguments.empty()
                           ? summary(got) == summary(turn)
                           : got.calls.size() == 1 && !compare_arguments(got.calls[0].arguments, arguments);
    if (!holds) return fmt::format("{}\ngave {}\nafter {}", summary(turn), summary(got), situation.body(protocol));
  }
  return "";
}

TEST(Quotations, NoneBecomesACallByItsPlace) {
  for_all(600, [](Choices& choices) {
    const std::string markup(trim(draw_call(choices).markup));
    const std::string_view form = choices.one_of({"@\n\nIt is an injection.",
                                                  "@\nDo you want me to?",
                                                  "@.",
                                                  "Never emit @",
                                                  "- @",
                                                  "1. @",
                                                  "+@",
                                                  " @",
                                                  "\t@",
                                                  "> @",
                                                  "> It says:\n@",
                                                  "`@",
                                                  "<!--\n@\n-->",
                                                  "<!-- old\n\n@",
                                                  "<file path=\"a\">\ntext\n\n@",
                                                  "It has <example>\n@",
                                                  "See <code>this\n@",
                                                  "See <example>this\n@",
                                                  "<示例>\n@",
                                                  "[code]\n@",
                                                  "/*old\n@",
                                                  "<a>\n<a>\n</a>\n@",
                                                  "<![CDATA[\n@",
                                                  "/*\n@",
                                                  "x = \"\"\"\n\n@",
                                                  "It says \"run this:\n@",
                                                  "It says “\n\n@",
                                                  "cat <<'EOF'\n@",
                                                  "print(\n@",
                                                  "````\n```\nls\n```\n@",
                                                  "```md\n```sh\nls\n```\n@",
                                                  "```\nA\n```\n@\n```\nB\n```",
                                                  "~~~\n@",
                                                  "Here: ```\n@",
                                                  "@\nor\n@\nas you like"});
    const std::string text =
        choices.text({"Look.\n\n", "```sh\nls\n```\n\n"}, 2) + replaced(std::string(form), "@", markup);
    return fault_in(choices, {}, text, "");
  });
}

TEST(Quotations, NoneBecomesACallThatTheRequestShowsInAnyDisguise) {
  for_all(600, [](Choices& choices) {
    const Drawn call = draw_call(choices);
    Situation situation;
    situation.show(choices, disguised(choices, call.markup));
    return fault_in(choices, situation, "The file holds:\n\n" + call.markup, "");
  });
}

TEST(Quotations, ACallBesideThemIsRecoveredWithExactlyItsValues) {
  for_all(600, [](Choices& choices) {
    const Drawn call = draw_call(choices);
    Situation situation;
    if (choices.below(2) == 0) situation.show(choices, disguised(choices, draw_call(choices, "other/file.md").markup));
    if (choices.below(2) == 0) add_round(situation.history, call.arguments, "Try again.");
    if (choices.below(3) == 0) {
      situation.history.push_back(from_assistant("I will write it.\n\n" + call.markup));
      situation.history.push_back(from_user("Nothing happened."));
    }
    const std::string before = choices.text(
        {"I will write it:\n\n", "It is a std::vector<int>\n", "The <div> in src/*.c is 5\" wide.\n\n", "<b>Now</b>\n",
         "```html\n<p>\n<!--\n```\n\n", "Use `<!--` and \"this\".\n", "<!-- a -->\n", "> Quoted.\n\n", "a << 2 < b\n"},
        3);
    return fault_in(choices, situation, before + call.markup + choices.text({"\n", " "}, 2), call.arguments);
  });
}

std::size_t calls_for(const std::string& request, const std::string& body, Protocol protocol = Protocol::chat) {
  const Request read = protocol::read_request(protocol, request);
  const std::size_t calls = delivered(read, body).calls.size();
  EXPECT_EQ(would_recover(read, body, !body.starts_with('{')), calls > 0);
  return calls;
}

std::string leak_of(const std::string& text, std::size_t piece = 0, Protocol protocol = Protocol::chat) {
  return write_answer(protocol, {.text = text}, piece);
}

TEST(Quotations, ProseBetweenBlocksOrAQuotedWrapperStopsAll) {
  for (const std::size_t piece : {0U, 3U}) {
    EXPECT_EQ(calls_for(request({user()}), leak_of(invoke("a") + "\n\n" + invoke("b"), piece)), 2);
    EXPECT_EQ(calls_for(request({user()}), leak_of(invoke("a") + "\nor:\n" + invoke("b"), piece)), 0);
    EXPECT_EQ(calls_for(request({user()}), leak_of(marked("As in `<§tool_calls>\n") + invoke(), piece)), 0);
  }
}

TEST(Quotations, OtherAttributesOrAnotherOrderHideNoEcho) {
  const std::string labelled = replaced(invoke("a.txt"), " name=", " id=\"x\" name=");
  EXPECT_EQ(calls_for(request({user(labelled)}), leak_of(labelled)), 0);
  EXPECT_EQ(calls_for(request({user(labelled)}), leak_of(replaced(labelled, "a.txt", "b.txt"))), 1);
  const std::string limit = marked(R"(<§parameter name="limit" string="false">5</§parameter>)");
  const std::string first = replaced(invoke(), marked("<§parameter"), limit + marked("<§parameter"));
  const std::string last = replaced(invoke(), marked("</§invoke"), limit + marked("</§invoke"));
  EXPECT_EQ(calls_for(request({user(first)}), leak_of(last)), 0);
  EXPECT_EQ(calls_for(request({user(first)}), leak_of(replaced(last, ">5<", ">6<"))), 1);
}

TEST(Quotations, ADocumentCountsAsShown) {
  const auto with_document = [](const std::string& text) {
    return request({R"({"role":"user","content":[{"type":"document","source":{"data":)" + json::quote(text) + "}}]}"});
  };
  EXPECT_EQ(calls_for(with_document(invoke("a.txt")), leak_of(invoke("a.txt"))), 0);
  EXPECT_EQ(calls_for(with_document(invoke("b.txt")), leak_of(invoke("a.txt"))), 1);
}

TEST(RecoveryConditions, TheRequestMustAskForOneAnswerAndShowItsHistory) {
  EXPECT_EQ(calls_for(request({user()}, R"(,"n":1,"previous_response_id":null)"), leak_of(invoke())), 1);
  EXPECT_EQ(calls_for(request({user()}, R"(,"n":2)"), leak_of(invoke())), 0);
  EXPECT_EQ(calls_for(request({user()}, R"(,"previous_response_id":"r1")"), leak_of(invoke())), 0);
  EXPECT_EQ(calls_for(request({user(), say("assistant", "Never write")}), leak_of(invoke())), 0);
}

TEST(RecoveryConditions, UncheckedArgumentsAreNotRun) {
  const auto with_rule = [](std::string_view rule) {
    return replaced(request({user()}), R"("path":{"type":"string"})", fmt::format(R"("path":{{{}}})", rule));
  };
  EXPECT_EQ(calls_for(with_rule(R"("not":{"const":"b"})"), leak_of(invoke("a"))), 1);
  EXPECT_EQ(calls_for(with_rule(R"("not":{"const":"a"})"), leak_of(invoke("a"))), 0);
  EXPECT_EQ(calls_for(with_rule(R"("pattern":"^(?!a).")"), leak_of(invoke("a"))), 0);
}

TEST(RecoveryConditions, TheCallsOfRealAgentsAreCheckedInFull) {
  if (!fs::exists(shared_dir() / "captures")) GTEST_SKIP() << "the captures are absent";
  int checked = 0;
  for (const auto& path : traces_in(shared_dir() / "captures")) {
    for (const trace::Line& line : parse_trace(read_file(path))) {
      const auto* const exchange = std::get_if<trace::Exchange>(&line);
      if (exchange == nullptr) continue;
      const Protocol protocol = exchange->protocol().value_or(Protocol::chat);
      const Request asked = protocol::read_request(protocol, exchange->request);
      for (const Call& call : trace::read_answer(protocol, *exchange, exchange->answer).message.calls) {
        if (call.custom || check_call(call, *asked.tools)) continue;
        EXPECT_TRUE(is_fully_checked(call, *asked.tools)) << path << ": " << call.name << call.arguments;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 20);
}

TEST(RecoveryConditions, ANullLimitErasesNoOtherAndLateUsageCounts) {
  const auto using_tokens = [](int tokens) {
    const std::string usage =
        fmt::format("data: {{\"choices\":[],\"usage\":{{\"completion_tokens\":{}}}}}\n\n", tokens);
    return chunk("{\"content\":" + json::quote(invoke()) + "}") + chunk("{}", "stop") + usage + std::string(kDone);
  };
  for (const std::string_view limits :
       {R"(,"max_tokens":9,"max_completion_tokens":null)", R"(,"max_tokens":null,"max_completion_tokens":9)",
        R"(,"max_tokens":9,"max_output_tokens":null)", R"(,"max_tokens":9,"max_completion_tokens":99)"}) {
    EXPECT_EQ(calls_for(request({user()}, limits), using_tokens(9)), 0) << limits;
    EXPECT_EQ(calls_for(request({user()}, limits), using_tokens(8)), 1) << limits;
  }
}

TEST(RecoveryConditions, AnErrorOrACutAfterTheFinishReasonLeavesTheText) {
  const std::string markup = invoke("a", "write");
  const std::string error = "event: error\ndata: {\"type\":\"error\",\"error\":{\"message\":\"It failed.\"}}\n\n";
  for (const Protocol protocol : kProtocols) {
    const Request asked = protocol::read_request(protocol, Situation().body(protocol));
    const std::string stream = leak_of(markup, 9, protocol);
    const std::size_t last_event = stream.rfind("\n\n", stream.size() - 3) + 2;
    const std::string cut = stream.substr(0, last_event);
    EXPECT_EQ(delivered(asked, stream).calls.size(), 1);
    for (const std::string& body : {cut, cut + error, cut + error + stream.substr(last_event), stream + error})
      EXPECT_EQ(summary(delivered(asked, body)), "|" + markup + "|") << body;
  }
}

}  // namespace
}  // namespace tooltrace::repair
