#pragma once

#include <filesystem>
#include <string>

#include "artifact/model.hpp"

namespace tooltrace::artifact {

/// A model's folder, with safetensors or with one GGUF. Throws `Error`.
Model read_folder(const std::filesystem::path& folder);

struct Download {
  std::string repository;
  std::string revision;
};

/// What Hugging Face's tools have noted of where `file` came from.
Download download_of(const std::filesystem::path& file);

}  // namespace tooltrace::artifact
