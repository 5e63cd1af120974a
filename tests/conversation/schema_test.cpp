#include "conversation/schema.hpp"

#include <gtest/gtest.h>

#include "conversation/call_check.hpp"

namespace tooltrace {
namespace {

std::string violation(std::string_view schema, std::string_view value) {
  const json::Document rules(schema);
  const json::Document subject(value);
  EXPECT_FALSE(rules.error() || subject.error()) << schema << value;
  return schema_violation(rules.root(), subject.root()).value_or("");
}

bool fits(std::string_view schema, std::string_view value) {
  const json::Document rules(schema);
  const json::Document subject(value);
  return surely_fits(rules.root(), subject.root());
}

TEST(Schema, EachKeywordRejectsOneValueAndAcceptsItsNeighbour) {
  const std::vector<std::array<std::string_view, 3>> cases = {
      {R"({"type":"integer"})", "1.0", "1.5"},
      {R"({"type":"integer"})", "9223372036854775808", "\"1\""},
      {R"({"type":["string","null"]})", "null", "1"},
      {R"({"enum":["a",{"b":1}]})", R"({"b":1.0})", "\"b\""},
      {R"({"const":3})", "3", "4"},
      {R"({"minimum":1,"exclusiveMaximum":3})", "1", "3"},
      {R"({"maxLength":2})", "\"메모\"", "\"abc\""},
      {R"({"pattern":"^a+$"})", "\"aa\"", "\"ab\""},
      {R"({"items":{"type":"string"},"minItems":1})", R"(["a"])", "[]"},
      {R"({"prefixItems":[{"type":"string"}],"items":false})", R"(["a"])", R"(["a","b"])"},
      {R"({"uniqueItems":true})", "[1,2]", "[1,1.0]"},
      {R"({"required":["a"]})", R"({"a":null})", "{}"},
      {R"({"properties":{"a":{}},"additionalProperties":false})", R"({"a":1})", R"({"b":1})"},
      {R"({"patternProperties":{"^x":{"type":"number"}}})", R"({"y":"a"})", R"({"x":"a"})"},
      {R"({"anyOf":[{"type":"string"},{"type":"null"}]})", "null", "1"},
      {R"({"not":{"const":1}})", "2", "1"},
      {R"({"oneOf":[{"minimum":1},{"maximum":2}]})", "3", "2"},
      {R"({"if":{"minimum":5},"then":{"const":6},"else":{"const":1}})", "6", "5"},
      {R"({"if":{"minimum":5},"then":{"const":6},"else":{"const":1}})", "1", "2"},
      {R"({"multipleOf":0.1})", "0.3", "0.35"},
      {R"({"multipleOf":5})", "-10", "7"},
      {R"({"contains":{"const":1},"maxContains":1})", "[2,1]", "[1,1]"},
      {R"({"contains":{"const":1}})", "[2,1]", "[2]"},
      {R"({"dependentRequired":{"a":["b"]}})", R"({"b":1})", R"({"a":1})"},
      {R"({"dependentSchemas":{"a":{"maxProperties":1}}})", R"({"a":1})", R"({"a":1,"b":1})"},
      {R"({"dependencies":{"a":["b"]}})", R"({"a":1,"b":1})", R"({"a":1})"},
      {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})"},
      {R"({"minProperties":1,"title":"t","format":"uri","x-order":1})", R"({"a":1})", "{}"},
      {R"({"allOf":[{"minimum":1},{"maximum":2}]})", "2", "3"},
      {R"({"$ref":"#/$defs/a~1b","$defs":{"a/b":{"type":"string"}}})", "\"\"", "1"},
      {R"({"type":"object","properties":{"next":{"$ref":"#"}}})", R"({"next":{"next":{}}})", R"({"next":{"next":1}})"},
  };
  for (const auto& [schema, good, bad] : cases) {
    EXPECT_EQ(violation(schema, good), "") << schema;
    EXPECT_NE(violation(schema, bad), "") << schema;
    EXPECT_TRUE(fits(schema, good)) << schema;
    EXPECT_FALSE(fits(schema, bad)) << schema;
  }
}

TEST(Schema, NamesThePathOfTheFault) {
  EXPECT_EQ(violation(R"({"properties":{"a":{"items":{"type":"integer"}}}})", R"({"a":[1,"2"]})"),
            "a[1]: it is of type string, but the schema asks for integer");
}

TEST(Schema, WhatCannotBeCheckedIsNoViolationAndNoFit) {
  for (const std::string_view schema :
       {R"({"$ref":"#"})", R"({"$ref":"http://localhost/x"})", R"({"$ref":"#/$defs/gone"})", R"({"pattern":"(?<=a)b"})",
        R"({"anyOf":[{"$ref":"#"},{"$ref":"#"}]})", R"({"not":{"pattern":"(?=t)t"}})", R"({"type":"str"})",
        R"({"oneOf":[{},{"unheardOf":1}]})", R"({"if":{"unheardOf":1},"then":false})", R"({"maxLength":"2"})",
        R"({"unevaluatedProperties":false})"}) {
    EXPECT_EQ(violation(schema, "\"text\""), "") << schema;
    EXPECT_FALSE(fits(schema, "\"text\"")) << schema;
  }
  EXPECT_FALSE(fits("{}", R"([{"a":1,"a":2}])"));
}

TEST(Schema, ARuleThatDoesNotApplyNeedsNoCheck) {
  EXPECT_TRUE(fits(R"({"properties":{"a":{"unheardOf":1}}})", R"({"b":1})"));
  EXPECT_TRUE(fits(R"({"anyOf":[{"unheardOf":1},{"type":"number"}]})", "1"));
}

TEST(Schema, StrictModesOptionalKeysMayBeLeftOut) {
  EXPECT_EQ(violation(R"({"required":["a"],"properties":{"a":{"anyOf":[{"type":"number"},{"type":"null"}]}}})", "{}"),
            "");
}

TEST(Schema, ALeftOutKeySurelyFitsOnlyInStrictModesShape) {
  const std::string rules = R"({"required":["a"],"properties":{"a":{"type":["number","null"]}})";
  EXPECT_TRUE(fits(rules + R"(,"additionalProperties":false})", "{}"));
  EXPECT_FALSE(fits(rules + "}", "{}"));
}

TEST(Toolset, ReadsEveryProtocolsShape) {
  const Toolset tools(
      R"([{"type":"function","function":{"name":"chat"}},{"name":"messages","type":"custom","input_schema":{}},
    {"type":"namespace","name":"goals","tools":[{"type":"function","name":"get","parameters":{"required":["id"]}}]},
    {"type":"custom","name":"patch"},{"type":"web_search"}])");
  EXPECT_FALSE(check_call({.name = "chat"}, tools));
  EXPECT_FALSE(check_call({.name = "patch", .arguments = "*** Begin"}, tools));
  EXPECT_FALSE(check_call({.name = "goals::get", .arguments = R"({"id":1})"}, tools));
  EXPECT_EQ(check_call({.name = "messages", .arguments = "text"}, tools).value().kind, CallFlaw::Kind::not_json);
  EXPECT_EQ(check_call({.name = "get", .name_space = "goals"}, tools).value().kind, CallFlaw::Kind::breaks_schema);
  EXPECT_EQ(check_call({.name = "get", .name_space = "other"}, tools).value().kind, CallFlaw::Kind::undeclared);
}

TEST(CallIds, OnlyRandomOnesAreDistinctive) {
  for (const char* id :
       {"call_00_kw66qNnNto11bSfJVIdlV5Oo", "chatcmpl-tool-498205ec501b93f6", "0f3c9b1e-6e04-391d-1781-b6de7a36983b"}) {
    EXPECT_TRUE(is_distinctive_id(id)) << id;
  }
  for (const char* id :
       {"", "call_0", "functions.read:12", "call_000000000000000000000001", "functions.readTheWholeProjectFile:0"}) {
    EXPECT_FALSE(is_distinctive_id(id)) << id;
  }
}

}  // namespace
}  // namespace tooltrace
