#include "protocol/request_reader.hpp"

#include <gtest/gtest.h>

#include "conversation/pairing.hpp"
#include "kit/chat.hpp"
#include "kit/property.hpp"

namespace tooltrace::protocol {
namespace {

Request read(Protocol protocol, const std::string& body) { return RequestReader(1 << 20, 0).read(protocol, body); }

TEST(Cut, ThePiecesAreTheBodyWhateverItIs) {
  kit::for_all(2000, [](kit::Choices& choices) {
    const auto part = [&] {
      return choices.text({R"("messages":[)", R"("tools":[{}])", R"("system":"s")", R"({"role":"user"})", ",", "]", " ",
                           "\"\xff\"", "tru", R"("messages":[{},1])", "}"},
                          8);
    };
    const std::string body = "{" + part() + "}";
    std::string joined;
    for (const Piece& piece : cut_request(Protocol::messages, body, 0).pieces) joined += piece.span.in(body);
    read(Protocol::messages, body);
    return joined == body ? "" : "differs on " + body;
  });
}

TEST(Cut, ALongerHistoryAddsOnlyItsNewMessages) {
  const Cut before = cut_request(Protocol::chat, kit::request({kit::user()}), 0);
  const Cut after =
      cut_request(Protocol::chat, kit::request({kit::user(), kit::assistant({kit::call()}), kit::result()}), 0);
  const auto is_new = [&](const Piece& piece) {
    return std::ranges::count(before.pieces, piece.digest, &Piece::digest) == 0;
  };
  EXPECT_EQ(std::ranges::count_if(after.pieces, is_new), 2);
}

TEST(RequestReader, OneConversationHasOneFingerprintInAllThreeProtocols) {
  const Request chat =
      read(Protocol::chat,
           kit::request({kit::say("system", "S"), kit::user("U"), kit::assistant({kit::call("c")}), kit::result("c")}));
  const Request messages = read(Protocol::messages, R"({"messages":[
    {"role":"user","content":[{"type":"text","text":"U","cache_control":{"type":"ephemeral"}}]},
    {"role":"assistant","content":[{"type":"thinking","thinking":"T"},{"type":"tool_use","id":"c","name":"read","input":{"path":"a.txt"}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"alpha"}]}]}],"system":"S"})");
  const Request responses = read(Protocol::responses, R"({"instructions":"S","input":[{"role":"user","content":"U"},
    {"type":"reasoning","content":[{"type":"reasoning_text","text":"T"}]},
    {"type":"function_call","call_id":"c","name":"read","arguments":"{\"path\":\"a.txt\"}"},
    {"type":"function_call_output","call_id":"c","output":"alpha"}]})");
  EXPECT_EQ(messages.whole.context, chat.whole.context);
  EXPECT_EQ(responses.whole.context, chat.whole.context);
  EXPECT_EQ(order_of_roles(responses, 0), "system, user, assistant (1 call), tool");
  EXPECT_EQ(responses.history.at(2)->reasoning.text, "T");
}

TEST(RequestReader, ReadsTheOddShapesOfRealAgents) {
  const Request codex = read(Protocol::responses,
                             R"({"input":[{"type":"additional_tools","tools":[{"type":"function","name":"exec"}]}]})");
  EXPECT_NE(codex.tools->find("exec"), nullptr);
  EXPECT_EQ(read(Protocol::responses, R"({"input":"Hello"})").history.at(0)->text, "Hello");
  EXPECT_TRUE(
      read(Protocol::messages, R"({"thread":{"type":"continue","previous_message_id":"m"}})").continues_on_server);
  EXPECT_FALSE(read(Protocol::messages, R"({"thread":{"type":"create"}})").continues_on_server);
  EXPECT_EQ(read(Protocol::messages, R"({"tool_choice":{"type":"any"}})").tool_choice, ToolChoice::required);
  EXPECT_EQ(read(Protocol::chat, R"({"tool_choice":{"type":"function","function":{"name":"f"}}})").chosen_tool, "f");
  EXPECT_EQ(read(Protocol::chat, R"({"reasoning_effort":"high","thinking":{"type":"disabled"}})").thinking, false);
}

}  // namespace
}  // namespace tooltrace::protocol
