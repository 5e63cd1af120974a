// A server's log, or an error as a client printed it.
#pragma once

#include <optional>
#include <string_view>

#include "trace/line.hpp"

namespace tooltrace::import {

struct Log {
  /// The server, its version and its flags, as far as the log says.
  std::optional<trace::Note> environment;
  /// The last failure in it, as an exchange. It lacks everything if there is none.
  trace::Exchange exchange;
  /// It is no log, but only an error.
  bool is_bare_error = false;
};

/// Unset if `text` is neither.
std::optional<Log> read_log(std::string_view text);

}  // namespace tooltrace::import
