#include "artifact/gguf.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "dsml/tokens.hpp"
#include "support/error.hpp"
#include "support/sha256.hpp"
#include "support/text.hpp"

namespace tooltrace::artifact {
namespace {

namespace fs = std::filesystem;

struct TensorType {
  std::uint32_t id;
  std::string_view name;
  std::uint64_t values_a_block;
  std::uint64_t bytes_a_block;
};

constexpr auto kTensorTypes = std::to_array<TensorType>({
    {0, "F32", 1, 4},         {1, "F16", 1, 2},         {2, "Q4_0", 32, 18},      {3, "Q4_1", 32, 20},
    {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},      {8, "Q8_0", 32, 34},      {9, "Q8_1", 32, 36},
    {10, "Q2_K", 256, 84},    {11, "Q3_K", 256, 110},   {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},
    {14, "Q6_K", 256, 210},   {15, "Q8_K", 256, 292},   {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},   {20, "IQ4_NL", 32, 18},   {21, "IQ3_S", 256, 110},
    {22, "IQ2_S", 256, 82},   {23, "IQ4_XS", 256, 136}, {24, "I8", 1, 1},         {25, "I16", 1, 2},
    {26, "I32", 1, 4},        {27, "I64", 1, 8},        {28, "F64", 1, 8},        {29, "IQ1_M", 256, 56},
    {30, "BF16", 1, 2},       {34, "TQ1_0", 256, 54},   {35, "TQ2_0", 256, 66},   {39, "MXFP4", 32, 17},
});

constexpr std::uint32_t kString = 8;
constexpr std::uint32_t kArray = 9;
/// By the type of a value. Strings and arrays have no fixed size.
constexpr std::array<std::size_t, 13> kValueBytes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr std::uint64_t kLongestString = std::uint64_t{64} << 20U;
constexpr std::uint64_t kMostValues = std::uint64_t{1} << 48U;
constexpr int kDeepestArray = 4;

class Part {
 public:
  Part(fs::path path, Model& model) : path_(std::move(path)), model_(model), file_(path_, std::ios::binary) {
    if (!file_) fail(std::generic_category().message(errno));
    size_ = fs::file_size(path_);
  }

  /// Gives the number of parts that it says there are.
  std::uint64_t read() {
    if (size_ < 4 || bytes(4) != "GGUF") fail("it is not a GGUF file. Give a .gguf file, or a model's folder");
    if (const std::uint64_t version = number(4); version != 2 && version != 3)
      fail(fmt::format("its GGUF version is {}, and 2 and 3 are read, little-endian", version));
    const std::uint64_t tensors = number(8);
    for (std::uint64_t left = number(8); left > 0; --left) read_setting();
    if (has_vocabulary_) model_.tokenizer_sha256 = tokenizer_.finish();
    read_tensors(tensors);
    return parts_;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", path_.string(), cause)); }

  const std::string& bytes(std::uint64_t count) {
    if (count > size_ - at_)
      fail(fmt::format("it is cut: it ends inside its head, after {} bytes. Download it again", size_));
    if (count > kLongestString) fail("it is damaged: a text in its head is longer than 64 MiB");
    buffer_.resize(count);
    if (!file_.read(buffer_.data(), static_cast<std::streamsize>(count))) fail("it cannot be read");
    at_ += count;
    if (is_in_tokenizer_) tokenizer_.add(buffer_);
    return buffer_;
  }

  std::uint64_t number(std::size_t size) {
    const std::string& little = bytes(size);
    std::uint64_t value = 0;
    for (std::size_t index = size; index-- > 0;) value = (value << 8U) | static_cast<unsigned char>(little[index]);
    return value;
  }

  const std::string& text() { return bytes(number(8)); }

  /// Gives a whole number's value. A string stays in the buffer.
  std::uint64_t value(std::uint64_t type, int depth) {
    if (type >= kValueBytes.size() || depth > kDeepestArray)
      fail("it is damaged: its head has a value of no known type");
    if (type == kString) {
      if (text() == dsml::kDsml && is_in_tokenizer_) model_.has_dsml_token = true;
      return 0;
    }
    if (type != kArray) return number(kValueBytes.at(type));
    const std::uint64_t inner = number(4);
    for (std::uint64_t left = number(8); left > 0; --left) value(inner, depth + 1);
    return 0;
  }

  void read_setting() {
    const std::string key = text();
    is_in_tokenizer_ = key.starts_with("tokenizer.ggml.");
    has_vocabulary_ = has_vocabulary_ || key == "tokenizer.ggml.tokens";
    const std::uint64_t type = number(4);
    const std::uint64_t whole = value(type, 0);
    is_in_tokenizer_ = false;
    if (key == "split.count") parts_ = whole;
    if (key == "general.alignment" && whole > 0 && whole <= kLongestString) alignment_ = whole;
    if (key.starts_with("general.base_model.")) model_.is_derived = true;
    if (type != kString) return;
    if (key == "general.name") model_.name = buffer_;
    if (key == "general.architecture") model_.architecture = buffer_;
    if (key == "tokenizer.chat_template") model_.chat_template = buffer_;
    if (key == "general.base_model.0.version" || (key == "general.version" && model_.revision.empty()))
      model_.revision = buffer_;
    if (key == "general.base_model.0.repo_url" || key == "general.source.huggingface.repository" ||
        (key == "general.repo_url" && model_.repository.empty()))
      model_.repository = buffer_;
  }

  void read_tensors(std::uint64_t count) {
    struct Tensor {
      std::uint64_t offset;
      std::uint64_t type;
      std::uint64_t values;
    };
    std::vector<Tensor> tensors;
    for (; count > 0; --count) {
      text();
      std::uint64_t values = 1;
      for (std::uint64_t rank = number(4); rank > 0; --rank) {
        if (__builtin_mul_overflow(values, number(8), &values) || values > kMostValues)
          fail("it is damaged: a tensor's shape is impossible");
      }
      const std::uint64_t type = number(4);
      tensors.push_back({std::min(number(8), kMostValues), type, values});
    }
    const std::uint64_t data = (at_ + alignment_ - 1) / alignment_ * alignment_;
    std::ranges::sort(tensors, {}, &Tensor::offset);
    for (std::size_t index = 0; index < tensors.size(); ++index) {
      const Tensor& tensor = tensors[index];
      const auto* const type = std::ranges::find(kTensorTypes, tensor.type, &TensorType::id);
      const bool is_known = type != kTensorTypes.end();
      // A type that came after this table ends where the next tensor starts.
      const std::uint64_t next =
          index + 1 < tensors.size() ? tensors[index + 1].offset : std::max(size_, data + tensor.offset + 1) - data;
      const std::uint64_t size =
          is_known ? tensor.values / type->values_a_block * type->bytes_a_block : next - tensor.offset;
      needed_ = std::max(needed_, data + tensor.offset + size);
      model_.type_bytes[is_known ? std::string(type->name) : fmt::format("type {}", tensor.type)] += size;
    }
    if (needed_ > size_)
      fail(fmt::format("it is cut: it has {} bytes, and its tensors need {}. Download it again", size_, needed_));
  }

  fs::path path_;
  Model& model_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
  std::uint64_t at_ = 0;
  std::uint64_t needed_ = 0;
  std::uint64_t parts_ = 1;
  std::uint64_t alignment_ = 32;
  std::string buffer_;
  Sha256 tokenizer_;
  bool is_in_tokenizer_ = false;
  bool has_vocabulary_ = false;
};

}  // namespace

Model read_gguf(const fs::path& path) {
  static const LazyRE2 kPartName = {R"((.*)-\d{5}-of-(\d{5})\.gguf)"};
  Model model{.weights = {path}};
  std::string stem;
  if (std::size_t count = 0; RE2::FullMatch(path.filename().string(), *kPartName, &stem, &count) && count > 0) {
    model.weights.clear();
    for (std::size_t part = 1; part <= count; ++part) {
      const fs::path& file =
          model.weights.emplace_back(path.parent_path() / fmt::format("{}-{:05}-of-{:05}.gguf", stem, part, count));
      if (!fs::exists(file)) throw Error(fmt::format("{}: this part of the split is missing", file.string()));
    }
  }
  for (const fs::path& file : std::vector(model.weights)) {
    if (const std::uint64_t parts = Part(file, model).read(); parts > model.weights.size())
      throw Error(
          fmt::format("{}: it is one of {} parts. Give them their names back, such as model-00001-of-{:05}.gguf",
                      file.string(), parts, parts));
  }
  return model;
}

}  // namespace tooltrace::artifact
