#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tooltrace::artifact {

/// What the files of a model say of it. A text is empty where they do not say.
struct Model {
  std::string name;
  std::string architecture;
  std::string repository;
  std::string revision;
  /// It names the model that it was made from, so the revision of its download is not that model's.
  bool is_derived = false;
  std::vector<std::filesystem::path> weights;
  /// The bytes of the tensors of each type.
  std::map<std::string, std::uint64_t> type_bytes;
  std::string quantization_method;
  bool lacks_scale_format = false;
  std::string tokenizer_sha256;
  bool has_dsml_token = false;
  std::string chat_template;
  std::string encoder;
  std::string encoder_name;
};

}  // namespace tooltrace::artifact
