// Cuts a failing request down while it still fails.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "conversation/request.hpp"

namespace tooltrace::experiment {

/// Whether a request still fails in the same way. Unset once no more may be sent.
using StillFails = std::function<std::optional<bool>(const std::string& body)>;

struct Shrunk {
  std::string body;
  /// No single cut is left that would keep the failure.
  bool is_minimal = false;
};

Shrunk shrink(Protocol protocol, std::string body, const StillFails& still_fails);

}  // namespace tooltrace::experiment
