#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int cause = errno) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(cause)));
}

void write_to(const fs::path& path, std::string_view bytes, int flags, mode_t mode) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, mode);
  if (descriptor < 0) fail("create", path);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0) {
      const int cause = errno;
      close(descriptor);
      fail("write", path, cause);
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  if (close(descriptor) != 0) fail("write", path);
}

}  // namespace

void create_private_folders(const fs::path& folder) {
  if (folder.empty() || fs::exists(folder)) return;
  create_private_folders(folder.parent_path());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("create", folder);
}

void claim_folder(const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw Error(fmt::format("{} exists and is not an empty folder. Name another, or remove it", folder.string()));
  create_private_folders(folder);
}

void write_private_file(const fs::path& path, std::string_view bytes, FileKind kind) {
  const fs::path draft = fmt::format("{}.{}.part", path.string(), getpid());
  write_to(draft, bytes, O_TRUNC, kind == FileKind::script ? S_IRWXU : S_IRUSR | S_IWUSR);
  if (rename(draft.c_str(), path.c_str()) != 0) fail("create", path);
}

void append_to_private_file(const fs::path& path, std::string_view bytes) {
  write_to(path, bytes, O_APPEND, S_IRUSR | S_IWUSR);
}

std::string read_whole_file(const fs::path& path) {
  if (fs::is_directory(path)) fail("read", path, EISDIR);
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  std::ostringstream buffer;
  buffer << file.rdbuf();
  return std::string(without_byte_order_mark(buffer.view()));
}

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "tooltrace-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail("create", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tooltrace
