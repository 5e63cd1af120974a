#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>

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

}  // namespace tooltrace::launch
