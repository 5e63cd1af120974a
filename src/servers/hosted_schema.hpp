// What hosted DeepSeek asks of a JSON Schema. Any schema must be a sound one, and a strict one must also keep to the
// small part of the language that the API can enforce. Each function throws `Refused`.
#pragma once

#include "json/value.hpp"
#include "servers/hosted_rules.hpp"

namespace tooltrace::servers::hosted {

void check_parameters(const Function& function);

/// `format` has the members `schema` and `strict`.
void check_response_schema(json::Value format);

}  // namespace tooltrace::servers::hosted
