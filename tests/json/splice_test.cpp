#include "json/splice.hpp"

#include <gtest/gtest.h>

#include "json/python.hpp"
#include "kit/property.hpp"

namespace tooltrace::json {
namespace {

TEST(Splice, LeavesTheRestAsItWas) {
  const Document document(R"({ "a" : 1.50 , "b": [ 1 , 2 ], "c": {"d": "\u00e9"} })");
  Splice splice(document.root().raw());
  splice.remove(document.root(), document["b"]);
  splice.set(document["c"], "e", "0");
  splice.set(document.root(), "f", "[]");
  EXPECT_EQ(splice.apply(), R"({ "a" : 1.50, "c": {"d": "\u00e9","e":0},"f":[] })");
}

TEST(Splice, AnyMixOfRemovalsAndAdditionsGivesTheRightList) {
  kit::for_all(500, [](kit::Choices& choices) {
    const std::string_view text = choices.one_of({"[]", "[ ]", "[1]", "[ 1 , 2 ]", "[1,2,3,4]"});
    const Document document(text);
    Splice splice(text);
    std::string expected;
    if (choices.below(2) == 1) splice.prepend(document.root(), expected = "0");
    for (const Value item : document.root().items())
      choices.below(2) == 1 ? splice.remove(document.root(), item) : void(expected += item.raw());
    if (choices.below(2) == 1) splice.append(document.root(), (expected += "9").substr(expected.size() - 1));
    const std::string result = splice.apply();
    const Document parsed(result);
    std::string actual;
    for (const Value item : parsed.root().items()) actual += item.raw();
    return !parsed.error() && actual == expected ? "" : "gave " + result;
  });
}

TEST(PythonJson, WritesNumbersStringsAndRepeatedKeysAsPythonDoes) {
  const Document document(
      R"({"n":[1.50,1e5,1e15,1e16,0.0001,1E-5,2.5e-7,-0.0,-0,1e-999,1e999,NaN,123456789012345678901],"k":1,"s":"\u00e9\/\u0001","k":{}})");
  std::string text;
  append_python(text, document.root());
  EXPECT_EQ(
      text,
      R"({"n": [1.5, 100000.0, 1000000000000000.0, 1e+16, 0.0001, 1e-05, 2.5e-07, -0.0, 0, 0.0, Infinity, NaN, 123456789012345678901], "k": {}, "s": "é/\u0001"})");
}

}  // namespace
}  // namespace tooltrace::json
