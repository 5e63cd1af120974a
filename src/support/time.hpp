#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tooltrace {

using Micros = std::chrono::microseconds;
using Time = std::chrono::sys_time<Micros>;

inline Time now() { return std::chrono::time_point_cast<Micros>(std::chrono::system_clock::now()); }

/// RFC 3339 in UTC, with microseconds.
std::string format_time(Time time);
std::optional<Time> parse_time(std::string_view text);

}  // namespace tooltrace
