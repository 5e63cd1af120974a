// Accepts and rejects the completions that DeepSeek's own parser does. It repairs nothing, and it accepts some damaged
// calls, so the gateway and the diagnosis use the scanner instead.
#pragma once

#include <optional>
#include <string_view>

#include "conversation/message.hpp"
#include "dsml/dialect.hpp"

namespace tooltrace::dsml {

struct Parsed {
  Message message{.role = Role::assistant};
  std::optional<Rejection> rejection;
};

/// In thinking mode `text` starts inside the think block.
Parsed parse_strictly(std::string_view text, const Dialect& dialect, bool thinking);

}  // namespace tooltrace::dsml
