#include "capture/slots.hpp"

#include <gtest/gtest.h>

#include "json/write.hpp"
#include "kit/chat.hpp"
#include "protocol/answer_reader.hpp"
#include "protocol/request_reader.hpp"

namespace tooltrace::capture {
namespace {

using namespace kit;

std::optional<std::string> raw_among(const std::vector<std::pair<std::string, std::string>>& slots) {
  protocol::RequestReader reader(0, 0);
  const SlotClues clues = SlotClues::of(
      reader.read(Protocol::chat, request({say("system", "Mine."), user("hi")})),
      protocol::read_whole(Protocol::chat, answer(assistant({call(kCallId, R"({"path":"a\nb","limit":1})")}, ""))));
  json::Array list;
  for (const auto& [prompt, raw] : slots) list.add(json::Object().add("prompt", prompt).add("generated", raw));
  const json::Document document(list.text());
  return find_own_slot(document.root(), clues).value_or(Captured{}).raw;
}

TEST(Slots, OnlyOneThatFitsInAllIsTaken) {
  const std::string own = "read a\nb 1";
  EXPECT_EQ(raw_among({{"Other. hi", "read z 2"}, {"Mine. hi", own}}), own);
  EXPECT_EQ(raw_among({{"Other. hi", own}}), std::nullopt);
  EXPECT_EQ(raw_among({{"Mine. this", own}}), std::nullopt);
  EXPECT_EQ(raw_among({{"Mine. hi", "read z\nz 1"}}), std::nullopt);
  EXPECT_EQ(raw_among({{"Mine. hi", "read a\nb 2"}}), std::nullopt);
  EXPECT_EQ(raw_among({{"Mine. hi", own}, {"Mine. hi", own + " "}}), std::nullopt);
}

}  // namespace
}  // namespace tooltrace::capture
