#include "artifact/identity.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <string_view>
#include <utility>

#include "artifact/folder.hpp"
#include "artifact/gguf.hpp"
#include "json/write.hpp"
#include "support/error.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace tooltrace::artifact {
namespace {

namespace fs = std::filesystem;

/// Empty if nothing shows.
std::string_view version_of_model(const std::string& names) {
  static const LazyRE2 kV41 = {R"((?i)v4[._-]?1($|\D)|deepseek41)"};
  static const LazyRE2 kV4 = {R"((?i)deepseek[ _-]?v?4|dsv4)"};
  static const LazyRE2 kV32 = {R"((?i)v3[._-]?2|deepseek32)"};
  if (RE2::PartialMatch(names, *kV41)) return "V4.1";
  if (RE2::PartialMatch(names, *kV4)) return "V4";
  return RE2::PartialMatch(names, *kV32) ? "V3.2" : "";
}

/// By its wrapper, which stands before a closing bracket or is assigned to a name.
std::string_view version_taught_by(const std::string& text) {
  struct Wrapper {
    LazyRE2 pattern;
    std::string_view version;
  };
  static const std::array<Wrapper, 3> kWrappers = {{{{R"( calls>|= *["'] calls["'])"}, "V4.1"},
                                                    {{R"(function_calls>|= *["']function_calls["'])"}, "V3.2"},
                                                    {{R"(tool_calls>|= *["']tool_calls["'])"}, "V4"}}};
  for (const auto& [wrapper, version] : kWrappers) {
    if (contains(text, "DSML") && RE2::PartialMatch(text, *wrapper)) return version;
  }
  return "";
}

std::vector<std::string> warnings_of(const Model& model, const std::string& names) {
  std::vector<std::string> warnings;
  if (model.lacks_scale_format)
    warnings.emplace_back(
        "its quantization_config lacks scale_fmt, without which vLLM 0.20 does not load V4. DeepSeek's own has "
        "\"ue8m0\"");
  if (model.tokenizer_sha256.empty()) {
    warnings.emplace_back("it has no tokenizer");
  } else if (!model.has_dsml_token) {
    warnings.emplace_back("its tokenizer lacks the token ｜DSML｜, with which the model writes every call");
  }
  const std::string_view version = version_of_model(names);
  for (const auto& [what, text] : {std::pair("template", &model.chat_template), {"encoder", &model.encoder}}) {
    const std::string_view taught = version_taught_by(*text);
    if (!text->empty() && !contains(*text, "DSML"))
      warnings.push_back(fmt::format("its {} does not teach DSML, so no call will be parsed", what));
    if (!taught.empty() && !version.empty() && taught != version)
      warnings.push_back(fmt::format("its {} is for the DSML of {}, and the model is {}", what, taught, version));
  }
  if (model.chat_template.empty() && model.weights[0].extension() != ".safetensors")
    warnings.emplace_back("it has no chat template, so llama-server needs --chat-template-file");
  return warnings;
}

void add_weights(json::Object& line, const Model& model, const OnProgress& on_progress) {
  const std::vector<std::string> digests = hash_files(model.weights, on_progress);
  json::Array files;
  std::string listing;
  for (std::size_t index = 0; index < digests.size(); ++index) {
    const std::string name = model.weights[index].filename().string();
    files.add(json::Object()
                  .add("name", name)
                  .add("bytes", fs::file_size(model.weights[index]))
                  .add("sha256", digests[index]));
    listing += fmt::format("{}  {}\n", digests[index], name);
  }
  json::Object types;
  for (const auto& [type, bytes] : model.type_bytes) types.add(type, bytes);
  line.add("artifact_sha256", digests.size() == 1 ? digests[0] : sha256(listing))
      .add_filled("quantization_method", model.quantization_method);
  line.add("quantization", types).add("files", files);
}

std::string digest_if_any(const std::string& text) { return text.empty() ? "" : sha256(text); }

}  // namespace

Identity identify(const fs::path& path, const OnProgress& on_progress) {
  if (!fs::exists(path)) throw Error(fmt::format("{}: there is no such file or folder", path.string()));
  if (path.extension() == ".safetensors")
    throw Error(fmt::format("{}: give the folder, which has the model's other files", path.string()));
  const Model model = fs::is_directory(path) ? read_folder(path) : read_gguf(path);
  const Download download = download_of(model.weights[0]);
  std::string artifact = model.weights[0].filename().string();
  if (model.weights[0].extension() == ".safetensors")
    artifact = download.repository.empty() ? fs::canonical(path).filename().string() : download.repository;

  Identity identity{.warnings = warnings_of(model, fmt::format("{} {} {}", model.name, model.architecture, artifact))};
  json::Object line;
  line.add("type", "environment")
      .add("model", model.name.empty() ? artifact : model.name)
      .add_filled("architecture", model.architecture);
  line.add_filled("model_repository",
                  model.repository.empty() && !model.is_derived ? download.repository : model.repository);
  line.add_filled("model_revision", model.is_derived || download.revision.empty() ? model.revision : download.revision);
  line.add("artifact", artifact)
      .add_filled("artifact_repository", download.repository)
      .add_filled("artifact_revision", download.revision);
  add_weights(line, model, on_progress);
  line.add_filled("tokenizer_revision", model.tokenizer_sha256)
      .add_filled("template_sha256", digest_if_any(model.chat_template));
  line.add_filled("encoder", model.encoder_name).add_filled("encoder_sha256", digest_if_any(model.encoder));
  line.add_filled("dsml", version_taught_by(model.encoder.empty() ? model.chat_template : model.encoder));
  json::Array warnings;
  for (const std::string& warning : identity.warnings) warnings.add(warning);
  identity.line = line.add("warnings", warnings).take();
  return identity;
}

}  // namespace tooltrace::artifact
