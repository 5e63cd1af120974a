#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tooltrace::launch {

/// What is written to the files under a folder from now on. An agent's log may hold earlier runs.
class EventFiles {
 public:
  explicit EventFiles(std::filesystem::path folder) : folder_(std::move(folder)), sizes_before_(sizes()) {}

  /// In the order in which the files were last written.
  void read(const std::function<void(const std::filesystem::path&, std::string)>& on_new_text) const;

 private:
  [[nodiscard]] std::map<std::filesystem::path, std::uintmax_t> sizes() const;

  std::filesystem::path folder_;
  std::map<std::filesystem::path, std::uintmax_t> sizes_before_;
};

/// DeepSeek's harness keeps its log so.
bool is_compressed_log(const std::filesystem::path& file);
/// As far as it can be read. Throws `Error` if it would not fit in a gigabyte.
std::string decompress_log(std::string_view frames);

}  // namespace tooltrace::launch
