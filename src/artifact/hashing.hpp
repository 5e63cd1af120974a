#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tooltrace::artifact {

/// Is told a few times a second how many bytes of how many are done.
using OnProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// The SHA-256 of each file, several at a time. Throws `Error`.
std::vector<std::string> hash_files(const std::vector<std::filesystem::path>& files, const OnProgress& on_progress);

}  // namespace tooltrace::artifact
