#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "trace/line.hpp"

namespace tooltrace::kit {

namespace fs = std::filesystem;

fs::path source_dir();
fs::path program();
/// Other people's material, which lies beside the checkout if it is there at all.
fs::path shared_dir();

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);
std::vector<trace::Line> parse_trace(const std::string& text);
/// The trace files of a corpus folder, and none if it is absent.
std::vector<fs::path> traces_in(const fs::path& folder);
/// Our own cases, and the shared corpora where they are present.
std::vector<fs::path> all_traces();

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const fs::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return (path_ / name).string(); }

 private:
  fs::path path_;
};

}  // namespace tooltrace::kit
