// Files that hold prompts, and so are for their owner alone. Failures are thrown as `Error`, with the path.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tooltrace {

void create_private_folders(const std::filesystem::path& folder);

/// Makes `folder`, or accepts it if it is empty.
void claim_folder(const std::filesystem::path& folder);

enum class FileKind : std::uint8_t { data, script };

/// A reader sees the old file or the new one, never a part.
void write_private_file(const std::filesystem::path& path, std::string_view bytes, FileKind kind = FileKind::data);
void append_to_private_file(const std::filesystem::path& path, std::string_view bytes);

/// Without any byte order mark.
std::string read_whole_file(const std::filesystem::path& path);

/// It is removed at the end of its life.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::filesystem::path path() const { return std::filesystem::absolute(path_); }

 private:
  std::string path_;
};

}  // namespace tooltrace
