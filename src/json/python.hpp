#pragma once

#include <string>

#include "json/value.hpp"

namespace tooltrace::json {

/// Writes `value` as Python's `json.dumps(json.loads(text), ensure_ascii=False)` does. DeepSeek's prompts are made so.
void append_python(std::string& out, Value value);

/// The members as a Python dict has them: a repeated key keeps its first place and its last value.
std::vector<Member> distinct_members(Value object);

}  // namespace tooltrace::json
