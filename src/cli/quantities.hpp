// Ages and sizes as people write them. Both are unset for any other text.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tooltrace::cli {

/// Such as 45m, 12h, 30d or 2w.
std::optional<std::chrono::seconds> parse_age(std::string_view text);
/// Such as 500MB, 20G or 1.5GiB, in bytes. A lone `m` is minutes.
std::optional<std::int64_t> parse_size(std::string_view text);

}  // namespace tooltrace::cli
