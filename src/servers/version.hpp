#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace tooltrace::servers {

/// The numbers of a release, such as 0.27.1 or llama.cpp's b10254, so that two can be compared.
using Version = std::array<int, 3>;

/// Unset where the text names no release, as in a build from source, which calls itself 0.1.dev or b1.
std::optional<Version> parse_version(std::string_view text);

}  // namespace tooltrace::servers
