#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tooltrace {

/// DeepSeek's harness keeps its log so.
bool is_compressed_log(const std::filesystem::path& file);
/// As far as it can be read. Throws `Error` if it would not fit in a gigabyte.
std::string decompress_log(std::string_view frames);

}  // namespace tooltrace
