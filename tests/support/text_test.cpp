#include "support/text.hpp"

#include <gtest/gtest.h>

#include "support/cache.hpp"
#include "support/crypto.hpp"
#include "support/time.hpp"

namespace tooltrace {
namespace {

TEST(Visible, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(visible("a\x1b[2J\n\t\x7f"), "a\\x1b[2J\\n\\t\\x7f");
  EXPECT_EQ(visible("\xc2\x9b|\xe2\x80\xae|\xff"), "\\u009b|\\u202e|\\xff");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(visible("메모 ｜ 😀"), "메모 ｜ 😀");
}

TEST(Excerpts, NeverSplitACharacter) {
  const std::string text = "가나다라마바사아자차카타파하";
  for (std::size_t limit = 0; limit < text.size(); ++limit) {
    EXPECT_TRUE(is_utf8(abridge(text, limit)));
    EXPECT_TRUE(is_utf8(around(text, limit, 4)));
  }
  EXPECT_EQ(abridge("0123456789", 6), "0123…89");
  EXPECT_EQ(around("0123456789", 5, 2), "…3456…");
}

TEST(Time, IsReadAsItIsWrittenAndInOtherZones) {
  const Time time(Micros(1'798'884'000'123'456));
  EXPECT_EQ(format_time(time), "2027-01-02T10:00:00.123456Z");
  EXPECT_EQ(parse_time(format_time(time)), time);
  EXPECT_EQ(parse_time("2027-01-02T19:00:00.123456+09:00"), time);
  EXPECT_EQ(parse_time("yesterday"), std::nullopt);
}

TEST(Crypto, MatchesRfc4231AndRoundTripsBase64) {
  EXPECT_EQ(keyed_hash("Jefe", "what do ya want for nothing?"), "5bdcc146bf60754e6a042426089575c7");
  for (const std::string bytes : {"", "\xff", "ab", "abc"}) EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  EXPECT_EQ(from_base64("not base64!"), std::nullopt);
}

TEST(Cache, KeepsWhatIsUsedAndForgetsTheRest) {
  Cache<int, int> cache(10'000);
  cache.put(0, 42);
  for (int key = 1; key < 1000; ++key) {
    cache.put(key, key, 100);
    ASSERT_NE(cache.find(0), nullptr);
  }
  EXPECT_EQ(*cache.find(0), 42);
  EXPECT_EQ(cache.find(1), nullptr);
}

}  // namespace
}  // namespace tooltrace
