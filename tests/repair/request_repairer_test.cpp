#include "repair/request_repairer.hpp"

#include <gmock/gmock.h>

#include "kit/chat.hpp"
#include "kit/property.hpp"
#include "kit/responses.hpp"
#include "protocol/request_reader.hpp"

namespace tooltrace::repair {
namespace {

using namespace kit;
using Field = ReasoningField;

constexpr ServerHabits kHosted{Field::reasoning_content, true};
constexpr ServerHabits kVllm{Field::reasoning};
constexpr ServerHabits kRouter{Field::reasoning_details};

Reasoning original(std::string text = "Look first.", std::string details = "") {
  return {.presence = Presence::present, .text = std::move(text), .seal = "s1", .details = std::move(details)};
}

/// Every turn of the model is known to have had `reasoning`.
std::string mend(const std::string& body, const std::optional<Reasoning>& reasoning, const ServerHabits& habits,
                 Protocol protocol = Protocol::chat) {
  protocol::RequestReader reader(1 << 20, 0);
  const protocol::Cut cut = reader.cut(protocol, body);
  const Request request = reader.read(protocol, body, cut);
  const std::vector<KnownTurnPtr> known(
      request.history.size(), reasoning ? std::make_shared<const KnownTurn>(KnownTurn{1, *reasoning}) : nullptr);
  const RepairedRequest repaired = RequestRepairer(0).repair(body, cut, request, known, habits);
  for (const protocol::Piece& piece : repaired.pieces)
    EXPECT_EQ(piece.digest, digest(piece.span.in(repaired.body.value()), 0));
  return repaired.body.value_or(body);
}

/// The members stand last, where a restored field is put.
std::string loop_with(std::string_view members, std::string_view id = kCallId) {
  std::string turn = assistant({call(id)}, "");
  return request({user(), turn.insert(turn.size() - 1, members), result(id)});
}

TEST(Restoring, AFieldThatTheServerReadsJustAsWellStays) {
  constexpr ServerHabits kNewVllm{.field = Field::reasoning, .alias = Field::reasoning_content};
  const std::string aliased = loop_with(R"(,"reasoning_content":"Look first.")");
  EXPECT_EQ(mend(aliased, original(), kNewVllm), aliased);
  EXPECT_NE(mend(aliased, original(), kVllm), aliased);
  EXPECT_EQ(mend(loop_with(""), original(), kNewVllm), loop_with(R"(,"reasoning":"Look first.")"));
}

TEST(Restoring, AnItemGetsItsTextInTheMemberThatTheServerReads) {
  constexpr ServerHabits kOllama{.item_field = Field::encrypted_content};
  constexpr ServerHabits kOther{.item_field = Field::item};
  Reasoning plain = original();
  plain.field = Field::encrypted_content;
  const auto mended = [](const std::string& item, const std::optional<Reasoning>& known, const ServerHabits& habits) {
    return mend(responses_request(item), known, habits, Protocol::responses);
  };
  const std::string ollamas = ollama_item("Look first.");
  const std::string usual =
      reasoning_item(R"("summary":[],"content":[{"type":"reasoning_text","text":"Look first."}])");
  for (const std::string& lost : {std::string(), usual, reasoning_item(summary_of("Look first.")), ollama_item(".")})
    EXPECT_EQ(mended(lost, plain, kOllama), responses_request(ollamas)) << lost;
  EXPECT_EQ(mended("", plain, {}), responses_request(ollamas));
  EXPECT_EQ(mended(usual, std::nullopt, kOllama), responses_request(ollamas));
  EXPECT_EQ(mended("", plain, kOther), responses_request(usual));
  EXPECT_THAT(mended(ollamas, plain, kOther),
              testing::AllOf(testing::HasSubstr("reasoning_text"), testing::Not(testing::HasSubstr("encrypted"))));

  for (const std::string& read : {ollamas, reasoning_item(R"("summary":[],"encrypted_content":"Look first.")")})
    EXPECT_EQ(mended(read, plain, kOllama), responses_request(read));
  const Reasoning withheld{.presence = Presence::present, .field = Field::item, .is_withheld = true, .seal = "s1"};
  for (const std::string& item : {std::string(), openai_item()})
    EXPECT_EQ(mended(item, withheld, {}), responses_request(item));
}

TEST(Restoring, EveryWayOfLosingReasoningIsUndoneExactly) {
  const std::string long_text = "\\n" + std::string(400, 'x') + R"( \"end\" )";
  const Reasoning known = original("\n" + std::string(400, 'x') + " \"end\" ");
  for (const std::string& lost : {std::string(), std::string("null"), std::string("\"\""), std::string("\".\""),
                                  std::string("\"[omitted]\""), "\"" + std::string(300, 'x') + "… (cut)\""}) {
    EXPECT_EQ(mend(loop_with(lost.empty() ? "" : ",\"reasoning_content\":" + lost), known, kHosted),
              loop_with(",\"reasoning_content\":\"" + long_text + "\""))
        << lost;
  }
}

TEST(Restoring, WhatTheClientKeptIsLeftAlone) {
  for (const std::string& kept : {std::string("Look first."), std::string("Look\\u0020first.\\n"),
                                  std::string(200, 'y'), std::string("(1) look (done)"), std::string("Look ***.")}) {
    const std::string body = loop_with(R"(,"reasoning_content":")" + kept + "\"");
    EXPECT_EQ(mend(body, original(), kHosted), body);
  }
}

TEST(Restoring, NoOtherFieldUndoesOrDropsTheClientsText) {
  const std::string masked = loop_with(R"(,"reasoning":"Look ***.")");
  EXPECT_EQ(mend(masked, original("Look first.", R"([{"type":"reasoning.text","text":"Look first."}])"), kRouter),
            masked);
  const std::string two_texts = loop_with(R"(,"reasoning":"Mine.","reasoning_content":"Mine too.")");
  EXPECT_EQ(mend(two_texts, original(), kHosted), two_texts);
}

TEST(Restoring, AMessagesRequestWithThinkingOffGetsNoBlock) {
  const auto messages = [](const std::string& more) {
    return R"({"messages":[{"role":"assistant","content":"A"},{"role":"user","content":"U"}])" + more + "}";
  };
  const std::string off = messages(R"(,"thinking":{"type":"disabled"})");
  EXPECT_EQ(mend(off, original(), kHosted, Protocol::messages), off);
  EXPECT_THAT(mend(messages(R"(,"thinking":{"type":"adaptive"})"), original(), {}, Protocol::messages),
              testing::HasSubstr("Look first."));
}

TEST(Restoring, ExactlyOneFieldGoesOut) {
  const std::string as_content = loop_with(R"(,"reasoning_content":"Mine.")");
  const std::string as_plain = loop_with(R"(,"reasoning":"Mine.")");
  for (const std::string& sent :
       {as_content, as_plain, loop_with(R"(,"reasoning":"Mine.","reasoning_content":"Mine.")"),
        loop_with(R"(,"reasoning":null,"reasoning_content":"Mine.")")}) {
    EXPECT_EQ(mend(sent, std::nullopt, kHosted), as_content);
    EXPECT_EQ(mend(sent, std::nullopt, kVllm), as_plain);
  }
  // An empty string under the other name matters only to a server that reads that name.
  const std::string beside_empty = loop_with(R"(,"reasoning":"Mine.","reasoning_content":"")");
  EXPECT_EQ(mend(beside_empty, std::nullopt, kHosted), as_content);
  EXPECT_EQ(mend(beside_empty, std::nullopt, kVllm), beside_empty);
  const std::string details = R"([{"type":"reasoning.text","text":"Mine."},{"type":"reasoning.encrypted","data":"x"}])";
  const std::string as_details = loop_with(",\"reasoning_details\":" + details);
  for (const std::string& sent : {loop_with(""), as_plain, as_details})
    EXPECT_EQ(mend(sent, original("Mine.", details), kRouter), as_details);
  EXPECT_EQ(mend(as_details, std::nullopt, kHosted), as_content);
  Reasoning answered_as_plain = original("Mine.");
  answered_as_plain.field = Field::reasoning;
  EXPECT_EQ(mend(as_content, answered_as_plain, {}), as_plain);
}

TEST(Restoring, TheEmptyFormIsSentOnlyWhereTheServerWouldRefuse) {
  EXPECT_EQ(mend(loop_with(""), std::nullopt, kHosted), loop_with(R"(,"reasoning_content":"")"));
  EXPECT_EQ(mend(loop_with(""), std::nullopt, kVllm), loop_with(""));
  const std::string exempt = loop_with("", "call_00_ET_kw66qNnNto11bSfJVIdl");
  EXPECT_EQ(mend(exempt, std::nullopt, kHosted), exempt);
  const std::string unthinking =
      request({user(), assistant({call()}, ""), result()}, R"(,"thinking":{"type":"disabled"})");
  EXPECT_EQ(mend(unthinking, std::nullopt, kHosted), unthinking);
}

TEST(Restoring, HostedDeepSeekGetsNoEmptyFormThatItDoesNotNeed) {
  constexpr ServerHabits kHasRefused{Field::reasoning_content, true, true};
  const std::string closed_turn = request({user(), assistant({call()}, ""), result(), user("Next.")});
  std::string unthinking_alias = loop_with("");
  unthinking_alias.insert(unthinking_alias.size() - 1, R"(,"model":"deepseek-chat")");
  for (const std::string& body : {closed_turn, unthinking_alias}) {
    EXPECT_EQ(mend(body, std::nullopt, kHosted), body);
    EXPECT_THAT(mend(body, std::nullopt, kHasRefused), testing::HasSubstr(R"("reasoning_content":"")"));
  }
  EXPECT_THAT(mend(closed_turn, original(), kHosted), testing::HasSubstr("Look first."));
}

TEST(Restoring, ReasoningLeadsItsTurnInMessagesAndResponses) {
  const std::string use = R"({"type":"tool_use","id":"c","name":"read","input":{}})";
  const auto messages = [](const std::string& content) {
    return R"({"messages":[{"role":"assistant","content":)" + content + R"(},{"role":"user","content":"U"}]})";
  };
  const std::string thinking = R"({"type":"thinking","thinking":"Look first.","signature":"s1"})";
  EXPECT_EQ(mend(messages("[" + use + "]"), original(), {}, Protocol::messages),
            messages("[" + thinking + "," + use + "]"));
  EXPECT_EQ(mend(messages(R"([{"type":"thinking","thinking":""},)" + use + "]"), original(), {}, Protocol::messages),
            messages("[" + thinking + "," + use + "]"));
  EXPECT_EQ(mend(messages("\"A\""), original(), {}, Protocol::messages),
            messages("[" + thinking + R"(,{"type":"text","text":"A"}])"));

  const auto responses = [](const std::string& before) {
    return R"({"input":[)" + before + R"({"type":"function_call","call_id":"c","name":"read","arguments":"{}"}]})";
  };
  const std::string item =
      R"({"type":"reasoning","id":"s1","summary":[],"content":[{"type":"reasoning_text","text":"Look first."}]},)";
  EXPECT_EQ(mend(responses(""), original(), {}, Protocol::responses), responses(item));
  EXPECT_EQ(mend(responses(R"({"type":"reasoning","id":"s1","summary":[]},)"), original(), {}, Protocol::responses),
            responses(item));
}

TEST(Structure, ASchemaGetsItsRootType) {
  const auto with = [](std::string_view schema) {
    return R"({"tools": [{"function":{"name":"f","parameters":)" + std::string(schema) + "}}], \"messages\":[]}";
  };
  EXPECT_EQ(mend(with("{}"), std::nullopt, {}), with(R"({"type":"object"})"));
  EXPECT_EQ(mend(with(R"({"type":null, "required":null})"), std::nullopt, {}),
            with(R"({"type":"object", "required":[]})"));
}

TEST(Structure, AStrayMessageMovesBehindTheResults) {
  const std::string turn = assistant({call("a"), call("b")});
  const std::string note = say("system", "Note.");
  EXPECT_EQ(
      mend(request({user(), turn, note, result("a"), user("And."), result("b"), user("Last.")}), std::nullopt, {}),
      request({user(), turn, result("a"), result("b"), note, user("And."), user("Last.")}));
  const std::string unanswered = request({user(), turn, note});
  EXPECT_EQ(mend(unanswered, std::nullopt, {}), unanswered);
  const std::string text = R"({"type":"text","text":"Note."})";
  const std::string outcome = R"({"type":"tool_result","tool_use_id":"a"})";
  const auto messages = [](const std::string& blocks) {
    return R"({"messages":[{"role":"user","content":[)" + blocks + "]}]}";
  };
  EXPECT_EQ(mend(messages(text + "," + outcome), std::nullopt, {}, Protocol::messages), messages(outcome + "," + text));
}

TEST(Repair, TwiceEqualsOnceAndALongerHistoryKeepsTheSameBytes) {
  for_all(1500, [](Choices& choices) {
    const ServerHabits habits = std::array{kHosted, kVllm, kRouter}.at(choices.below(3));
    const std::optional<Reasoning> known = choices.below(2) == 0 ? std::optional(original()) : std::nullopt;
    Texts history = {user()};
    std::string earlier;
    for (std::size_t turns = choices.below(5); turns > 0; --turns) {
      history.push_back(
          assistant({call()}, choices.one_of({"", R"(,"reasoning":"Look first.")", R"(, "reasoning_content" : null)",
                                              R"(,"reasoning":"first.","reasoning_content":"")"})));
      if (choices.below(3) == 0) history.push_back(say("system", "Note."));
      history.push_back(result());
      const std::string once = mend(request(history), known, habits);
      if (mend(once, known, habits) != once || !once.starts_with(earlier) || json::Document(once).error())
        return "differs on " + request(history);
      earlier = once.substr(0, once.find("],\"tools\""));
    }
    return std::string();
  });
}

}  // namespace
}  // namespace tooltrace::repair
