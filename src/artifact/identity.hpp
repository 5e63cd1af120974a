#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "artifact/hashing.hpp"

namespace tooltrace::artifact {

struct Identity {
  /// An `environment` line. It names files, but no path.
  std::string line;
  /// What would stop a load or a call. They are in the line too.
  std::vector<std::string> warnings;
};

/// `path` is a GGUF file or a model's folder. Throws `Error`.
Identity identify(const std::filesystem::path& path, const OnProgress& on_progress);

}  // namespace tooltrace::artifact
