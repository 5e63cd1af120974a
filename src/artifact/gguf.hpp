#pragma once

#include <filesystem>

#include "artifact/model.hpp"

namespace tooltrace::artifact {

/// Reads the head of a GGUF file, and of every other part if it is one of a split. Throws `Error` for a file that is
/// foreign, damaged or cut.
Model read_gguf(const std::filesystem::path& path);

}  // namespace tooltrace::artifact
