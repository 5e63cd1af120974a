#include "json/value.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "json/outline.hpp"
#include "json/write.hpp"
#include "kit/property.hpp"

namespace tooltrace::json {
namespace {

std::string random_json(kit::Choices& choices, int depth = 0) {
  const auto space = [&] { return choices.text({" ", "\n", "\t"}, 1); };
  const auto string = [&] {
    return "\"" +
           choices.text({"a", "메", "\\n", "\\\"", "\\\\", "\\u00e9", "\\ud83d\\ude00", "]", "0123456789abcdef"}, 4) +
           "\"";
  };
  const std::size_t kind = choices.below(depth > 3 ? 2 : 5);
  if (kind == 0) return std::string(choices.one_of({"0", "-1.5e3", "true", "null", "12345678901"}));
  if (kind == 1) return string();
  std::string text = kind == 2 ? "[" : "{";
  for (std::size_t left = choices.below(4); left > 0; --left) {
    text += space();
    if (kind != 2) text.append(string()).append(space()).append(":");
    text.append(random_json(choices, depth + 1)).append(space()).append(left > 1 ? "," : "");
  }
  return text + (kind == 2 ? "]" : "}");
}

bool equals(Value ours, const nlohmann::json& theirs) {
  if (ours.is_string()) return theirs == ours.string();
  if (!ours.is_array() && !ours.is_object()) return theirs == nlohmann::json::parse(ours.raw());
  std::size_t index = 0;
  for (const auto& [key, value] : theirs.items()) {
    if (!equals(ours.is_array() ? ours.at(index++) : ours[key], value)) return false;
  }
  return ours.is_object() || ours.size() == theirs.size();
}

TEST(Json, AcceptsAndDecodesAsAnotherLibraryDoes) {
  kit::for_all(3000, [](kit::Choices& choices) {
    const std::size_t damage = choices.below(3);
    std::string text = random_json(choices);
    if (damage == 1) text.insert(choices.below(text.size()), choices.one_of({",", "\"", "}", "\n", "1", "e"}));
    if (damage == 2) text.resize(choices.below(text.size()));
    const Document document(text);
    const auto theirs = nlohmann::json::parse(text, nullptr, false);
    // Damage can make a lone surrogate, a stray byte or a huge exponent, which only we read.
    if (theirs.is_discarded() && !document.error() && damage == 1 && !is_portable(text)) return std::string();
    const bool agree = theirs.is_discarded() ? document.error().has_value() : equals(document.root(), theirs);
    return agree && (damage != 2 || !document.error() || document.error()->cut) ? "" : "differs on " + text;
  });
}

TEST(Json, LongStringsAreWrittenAndReadAsAnotherLibraryDoes) {
  kit::for_all(400, [](kit::Choices& choices) {
    const std::string text =
        choices.text({"a", "메", "\n", "\"", "\\", "\x01", "😀", "/", "a run of plain bytes, longer than a window"},
                     choices.below(2) == 0 ? 30 : 3000);
    const std::string ascii = nlohmann::json(text).dump(-1, ' ', true);
    const std::string ours = quote(text);
    const Document from_ascii(ascii);
    const Document from_ours(ours);
    const bool agree =
        ours == nlohmann::json(text).dump() && from_ascii.root().string() == text && from_ours.root().string() == text;
    return agree ? "" : "differs on " + ours;
  });
}

TEST(Json, OutlineGivesTheSameSlicesAsTheFullParse) {
  kit::for_all(1000, [](kit::Choices& choices) {
    const std::string text = "{ \"a\" :" + random_json(choices) + " ,\"list\": [ " + random_json(choices) + " ,\n" +
                             random_json(choices) + " ] } ";
    const Document document(text);
    const Outline parts = outline(text, "list").value();
    const bool same = parts.members.at(0).value == document["a"].raw() &&
                      parts.members.at(1).value == document["list"].raw() &&
                      parts.items == std::vector{document["list"].at(0).raw(), document["list"].at(1).raw()};
    return same ? "" : "differs on " + text;
  });
}

TEST(Json, ReadsWhatRealClientsSendAndLibrariesRefuse) {
  const std::string text = "{\"cut\":\"a\\ud83d\",\"n\":NaN,\"k\":1,\"\\u006b\":2,\"bytes\":\"\xff\"}";
  const Document document(text);
  EXPECT_EQ(quote(document["cut"].string()), R"("a\ud83d")");
  EXPECT_EQ(document["k"].integer(), 2);
  EXPECT_TRUE(document.has_python_numbers());
  EXPECT_EQ(quote(document["bytes"].string()), "\"\uFFFD\"");
  EXPECT_EQ(outline(text).value().members.size(), 5);
  EXPECT_FALSE(is_portable(text));
}

TEST(Json, RefusesDeepNestingAndTrailingText) {
  const std::string deep(100'000, '[');
  EXPECT_EQ(Document(deep).error().value().cause, "values are nested more than 256 deep");
  EXPECT_EQ(Document("{} {}").error().value().offset, 3);
  EXPECT_FALSE(outline("{} {}"));
}

TEST(Json, MeaningIgnoresSpellingOnly) {
  const auto is_same = [](const char* a, const char* b) {
    const Document first(a);
    const Document second(b);
    return same(first.root(), second.root());
  };
  EXPECT_TRUE(is_same(R"({"a":1.0,"b":"é"})", R"({ "b": "\u00e9", "a": 1 })"));
  EXPECT_FALSE(is_same(R"({"a":1})", R"({"a":"1"})"));
  EXPECT_FALSE(is_same("[1,2]", "[2,1]"));
  EXPECT_FALSE(is_same(R"({"a":1,"b":2})", R"({"a":2,"b":1})"));
  EXPECT_FALSE(is_same("9007199254740993", "9007199254740992"));
}

TEST(Json, WriterKeepsRawPiecesAndEscapesText) {
  EXPECT_EQ(Object()
                .add("t", "a\"\x01\n")
                .add("n", 3)
                .add("b", true)
                .add("r", Raw{"1.50"})
                .add("l", Array().add(kNull))
                .text(),
            R"({"t":"a\"\u0001\n","n":3,"b":true,"r":1.50,"l":[null]})");
}

}  // namespace
}  // namespace tooltrace::json
