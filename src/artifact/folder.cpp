#include "artifact/folder.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <set>
#include <string_view>
#include <vector>

#include "artifact/gguf.hpp"
#include "dsml/tokens.hpp"
#include "json/value.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace tooltrace::artifact {
namespace {

namespace fs = std::filesystem;
using json::Value;

constexpr std::uint64_t kLongestHead = 100'000'000;

std::string text_if_present(const fs::path& file) { return fs::is_regular_file(file) ? read_whole_file(file) : ""; }

std::vector<fs::path> files_with(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  if (!fs::is_directory(folder)) return files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == extension && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Value parse(json::Document& document, const std::string& text, const fs::path& file) {
  if (!text.empty() && !document.parse(text).is_object())
    throw Error(fmt::format("{}: it is not JSON, so it may be cut", file.string()));
  return text.empty() ? Value() : document.root();
}

void read_safetensors(const fs::path& path, Model& model) {
  const auto fail = [&path](std::string_view cause) { return Error(fmt::format("{}: {}", path.string(), cause)); };
  std::ifstream file(path, std::ios::binary);
  if (!file) throw fail(std::generic_category().message(errno));
  std::array<char, 8> little{};
  file.read(little.data(), little.size());
  if (std::string_view(little.data(), little.size()) == "version ")
    throw fail("it is a Git LFS pointer, not the weights. Run git lfs pull");
  std::uint64_t length = 0;
  for (std::size_t index = little.size(); index-- > 0;)
    length = (length << 8U) | static_cast<unsigned char>(little.at(index));
  if (length > kLongestHead) throw fail("it is not a safetensors file");
  std::string head(length, '\0');
  if (!file.read(head.data(), static_cast<std::streamsize>(length)))
    throw fail("it is cut: it ends inside its head. Download it again");
  const json::Document tensors(head);
  if (!tensors.root().is_object()) throw fail("it is not a safetensors file");
  std::uint64_t needed = 0;
  for (const json::Member tensor : tensors.root().members()) {
    const std::int64_t begin = tensor.value["data_offsets"].at(0).integer().value_or(-1);
    const std::int64_t end = tensor.value["data_offsets"].at(1).integer().value_or(-1);
    if (begin < 0 || end < begin) continue;
    model.type_bytes[tensor.value["dtype"].string()] += static_cast<std::uint64_t>(end - begin);
    needed = std::max(needed, little.size() + length + static_cast<std::uint64_t>(end));
  }
  if (needed > fs::file_size(path))
    throw fail(fmt::format("it is cut: it has {} bytes, and its tensors need {}. Download it again",
                           fs::file_size(path), needed));
}

void require_listed_weights(const fs::path& folder) {
  const fs::path path = folder / "model.safetensors.index.json";
  const std::string text = text_if_present(path);
  json::Document index;
  std::set<std::string> names;
  for (const json::Member tensor : parse(index, text, path)["weight_map"].members())
    names.insert(tensor.value.string());
  for (const std::string& name : names) {
    if (!fs::exists(folder / name))
      throw Error(fmt::format("{}: the index lists this part, and it is missing", (folder / name).string()));
  }
}

void read_settings(const fs::path& folder, Model& model) {
  json::Document document;
  const std::string config_text = text_if_present(folder / "config.json");
  const Value config = parse(document, config_text, folder / "config.json");
  const Value quantization = config["quantization_config"];
  model.architecture = config["model_type"].string();
  model.quantization_method = quantization["quant_method"].string();
  model.lacks_scale_format = quantization.is_object() && !quantization["scale_fmt"].is_set();

  const std::string tokenizer = text_if_present(folder / "tokenizer.json");
  parse(document, tokenizer, folder / "tokenizer.json");
  if (!tokenizer.empty()) model.tokenizer_sha256 = sha256(tokenizer);
  const auto is_dsml = [](Value token) { return token["content"].is(dsml::kDsml); };
  model.has_dsml_token = !tokenizer.empty() && (std::ranges::any_of(document["added_tokens"].items(), is_dsml) ||
                                                document["model"]["vocab"][dsml::kDsml].exists());

  const std::string settings = text_if_present(folder / "tokenizer_config.json");
  model.chat_template = text_if_present(folder / "chat_template.jinja");
  if (model.chat_template.empty())
    model.chat_template = parse(document, settings, folder / "tokenizer_config.json")["chat_template"].string_or_raw();
  for (const fs::path& file : files_with(folder / "encoding", ".py")) {
    if (!file.filename().string().starts_with("encoding")) continue;
    model.encoder = read_whole_file(file);
    model.encoder_name = file.filename().string();
  }
  model.is_derived = contains(text_if_present(folder / "README.md"), "\nbase_model:");
}

}  // namespace

Model read_folder(const fs::path& folder) {
  Model model{.weights = files_with(folder, ".safetensors")};
  if (const std::vector<fs::path> ggufs = files_with(folder, ".gguf"); model.weights.empty() && !ggufs.empty()) {
    model = read_gguf(ggufs[0]);
    if (model.weights.size() != ggufs.size())
      throw Error(fmt::format("{}: it holds several GGUF models. Name one of the files", folder.string()));
    return model;
  }
  require_listed_weights(folder);
  if (model.weights.empty()) throw Error(fmt::format("{}: it holds no .gguf or .safetensors file", folder.string()));
  for (const fs::path& file : model.weights) read_safetensors(file, model);
  read_settings(folder, model);
  return model;
}

Download download_of(const fs::path& file) {
  static const LazyRE2 kCached = {R"(/models--([^/]+?)--([^/]+)/snapshots/([0-9a-f]{40})/)"};
  static const LazyRE2 kCommit = {R"(^([0-9a-f]{40})\s)"};
  Download download;
  if (std::string name; RE2::PartialMatch(fs::absolute(file).lexically_normal().string(), *kCached,
                                          &download.repository, &name, &download.revision)) {
    download.repository += "/" + name;
    return download;
  }
  RE2::PartialMatch(
      text_if_present(file.parent_path() / ".cache/huggingface/download" / (file.filename().string() + ".metadata")),
      *kCommit, &download.revision);
  const std::string head(trim(text_if_present(file.parent_path() / ".git/HEAD")));
  if (download.revision.empty())
    RE2::PartialMatch(
        head.starts_with("ref: refs/") ? text_if_present(file.parent_path() / ".git" / head.substr(5)) : head + "\n",
        *kCommit, &download.revision);
  return download;
}

}  // namespace tooltrace::artifact
