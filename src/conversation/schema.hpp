// Checks a call's arguments against its tool's JSON Schema. An unknown keyword, a reference that does not resolve, a
// pattern that RE2 refuses and a schema too costly to finish leave a value unchecked: it is neither a violation nor
// sure to fit.
#pragma once

#include <optional>
#include <string>

#include "json/value.hpp"

namespace tooltrace {

/// The first way in which `value` breaks `schema`, such as "limit: a string, but the schema asks for integer".
/// A required property that may be null may also be left out: strict mode spells optional ones that way.
std::optional<std::string> schema_violation(json::Value schema, json::Value value);

/// Whether every rule that applies to `value` was checked, and holds.
bool surely_fits(json::Value schema, json::Value value);

/// Absent unless `reference` points into `root`.
json::Value resolve_reference(json::Value root, json::Value reference);

/// Whether the object that `schema` describes may have `value` as its property `key`.
bool property_accepts(json::Value schema, std::string_view key, json::Value value);

}  // namespace tooltrace
