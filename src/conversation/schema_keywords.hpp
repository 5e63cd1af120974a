#pragma once

#include "json/value.hpp"

namespace tooltrace {

/// Whether each member of the object `schema` is an annotation, or a keyword that the checker knows and whose value has
/// the type that JSON Schema gives it. It does not look into subschemas.
bool has_only_known_keywords(json::Value schema);

}  // namespace tooltrace
