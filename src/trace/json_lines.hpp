// Reads a file of JSON values, one after the other, holding one at a time. They are normally a line each, but may be
// pretty-printed or run together, with a byte order mark, CRLF and blank lines.
#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "json/value.hpp"

namespace tooltrace::trace {

inline constexpr std::size_t kLongestLine = std::size_t{1} << 30U;

using Warn = std::function<void(const std::string&)>;

/// Throws `Error` as "NAME:LINE: cause", also for an `Error` that `on_value` throws. A last line that was cut off is
/// reported to `warn` and left out. `start` is what has been read from `input` already.
void read_json_lines(std::istream& input, std::string_view name, const std::function<void(json::Value)>& on_value,
                     const Warn& warn, std::string start = "");

}  // namespace tooltrace::trace
