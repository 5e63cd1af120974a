#pragma once

#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "redact/body.hpp"

namespace tooltrace::redact {

/// A rendered prompt. Its special tokens, its markup and DeepSeek's own tools text stay, and each text of `request`
/// becomes what it is in `redacted`, so whatever the prompt had lost is still all that it lacks.
std::string redact_prompt(std::string_view prompt, const Request& request, const Request& redacted,
                          Placeholders& placeholders, Speech& speech, Bodies& bodies);

}  // namespace tooltrace::redact
