// Checks a JSON Schema itself, in the words of the validator that hosted DeepSeek uses. It knows the drafts 2020-12,
// which is the default, and 7. It errs towards acceptance: other drafts, references by address or anchor, and most of
// the syntax of patterns are unchecked.
#pragma once

#include <optional>
#include <string>

#include "json/value.hpp"

namespace tooltrace::servers {

/// The first fault, such as `null is not of type "array"`.
std::optional<std::string> schema_fault(json::Value schema);

/// The value without spaces, as such a message quotes it. An absent value is null.
std::string compact(json::Value value);

}  // namespace tooltrace::servers
