#include "servers/hosted_schema.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "servers/schema_fault.hpp"

namespace tooltrace::servers::hosted {
namespace {

using json::Value;

shape::Shape numeric_shape(const shape::Shape& bound) {
  using namespace shape;
  return record({nullable("description", text()), nullable("const", bound), nullable("default", bound),
                 nullable("minimum", bound), nullable("maximum", bound), nullable("exclusiveMinimum", bound),
                 nullable("exclusiveMaximum", bound), nullable("multipleOf", bound)});
}

/// Keywords that are not named here, such as `minLength`, are dropped without a refusal.
std::optional<shape::Mismatch> strict_mismatch(Value schema) {
  using namespace shape;
  static const Field kDescription = nullable("description", text());
  static const Shape kNumber = numeric_shape(number());
  static const Shape kInteger = numeric_shape(signed_integer());
  static const Shape kTyped = tagged(
      "type", {{"object", record({nullable("properties", map_of(strict_mismatch)),
                                  nullable("additionalProperties", flag()), nullable("required", list_of(text())),
                                  kDescription, nullable("$def", map_of(strict_mismatch))})},
               {"string", record({kDescription, nullable("pattern", text()), nullable("enum", list_of(text())),
                                  nullable("format", one_of({"email", "hostname", "ipv4", "ipv6", "uuid"}))})},
               {"number", kNumber},
               {"integer", kInteger},
               {"boolean", record({kDescription})},
               {"array", record({required("items", strict_mismatch), kDescription})},
               {"null", record({kDescription})}});
  static const Shape kScalars =
      record({required("type", list_of(one_of({"string", "number", "integer", "boolean", "null"}))), kDescription});
  static const Shape kAnyOf = record({required("anyOf", list_of(kTyped)), kDescription});
  static const Shape kReference = record({required("$ref", text())});
  if (schema["type"].is_array()) return kScalars(schema);
  if (schema["type"].exists()) return kTyped(schema);
  if (schema["anyOf"].exists()) return kAnyOf(schema);
  if (schema["$ref"].exists()) return kReference(schema);
  return Mismatch{"one of `type`, `anyOf`, `$ref` field is required"};
}

void check_required_keys(Value schema) {
  if (!schema["required"].is_set()) return;
  std::unordered_set<std::string> keys;
  for (const json::Member property : schema["properties"].members()) keys.insert(property.key.string());
  std::unordered_set<std::string> seen;
  for (const Value item : schema["required"].items()) {
    const std::string key = item.string();
    if (!keys.contains(key)) refuse(fmt::format("Required property '{}' not found in object", key));
    if (!seen.insert(key).second) refuse(fmt::format("Duplicate required property '{}'", key));
  }
  if (seen.size() != keys.size()) refuse("Required properties must match all properties in the object");
}

/// `required` and `additionalProperties` may be left out, and the API then fills them in.
void check_strict_objects(Value schema, bool may_be_empty) {
  const Value type = schema["type"];
  if (type.is("array")) check_strict_objects(schema["items"], false);
  if (!type.exists()) {
    for (const Value choice : schema["anyOf"].items()) check_strict_objects(choice, may_be_empty);
  }
  if (!type.is("object")) return;
  if (!may_be_empty && !schema["properties"].is_filled()) refuse("An object with no properties is not allowed.");
  for (const Value inner : {schema["properties"], schema["$def"]}) {
    for (const json::Member member : inner.members()) check_strict_objects(member.value, false);
  }
  check_required_keys(schema);
  if (schema["additionalProperties"].is_true()) refuse("additionalProperties should not be true");
}

}  // namespace

void check_parameters(const Function& function) {
  const Value schema = *function.parameters;
  const bool is_object = schema["type"].is("object");
  if (function.is_strict) {
    if (const auto mismatch = strict_mismatch(schema)) refuse("Invalid tool parameters schema : " + mismatch->cause);
    check_strict_objects(schema, true);
    if (!is_object) refuse("The top level of the function parameters schema must be an object.");
    return;
  }
  std::optional<std::string> fault = schema_fault(schema);
  if (!fault && !is_object)
    fault =
        fmt::format(R"(schema must be a JSON Schema of 'type: "object"', got 'type: {}'.)", compact(schema["type"]));
  if (fault) refuse(fmt::format("Invalid schema for function '{}': {}", function.name, *fault));
}

void check_response_schema(Value format) {
  const Value schema = format["schema"];
  if (!format["strict"].is_true()) {
    if (const auto fault = schema_fault(schema)) refuse("Invalid json schema: " + *fault);
    return;
  }
  if (const auto mismatch = strict_mismatch(schema)) refuse("Invalid json schema: " + mismatch->cause);
  check_strict_objects(schema, false);
  if (!schema["type"].is("object")) refuse("The top level of the json schema must be an object.");
}

}  // namespace tooltrace::servers::hosted
