#pragma once

#include <filesystem>
#include <string>

namespace tooltrace::store {

/// Where a store is: an SQLite file, or a `postgresql://` URL.
class Location {
 public:
  Location() = default;
  /// Throws `Error` for a URL of another kind.
  Location(std::string text);
  Location(const std::filesystem::path& path) : text_(path.string()) {}

  [[nodiscard]] bool is_postgresql() const { return is_postgresql_; }
  /// It may hold a password.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Without any password.
  [[nodiscard]] std::string shown() const;

 private:
  std::string text_;
  bool is_postgresql_ = false;
};

/// `tooltrace` under the XDG state folder.
std::filesystem::path state_folder();

}  // namespace tooltrace::store
