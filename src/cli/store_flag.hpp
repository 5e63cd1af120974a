#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "store/reader.hpp"
#include "support/shell.hpp"

namespace tooltrace::cli {

class StoreFlag {
 public:
  Option option() {
    return {"--store", &path_, "PATH", "The SQLite file (default: tooltrace/traces.db under the XDG state folder)"};
  }
  [[nodiscard]] std::filesystem::path path() const {
    return path_.empty() ? store::default_path() : std::filesystem::path(path_);
  }
  /// For a command that is to use the same store: the flag after a space, or nothing.
  [[nodiscard]] std::string as_given() const { return path_.empty() ? "" : " --store " + shell_word(path_); }
  /// Where probes and matrices are kept.
  [[nodiscard]] std::filesystem::path runs_folder() const { return path().parent_path() / "runs"; }
  [[nodiscard]] store::Store open() const { return {path(), store::Store::IfMissing::fail}; }

 private:
  std::string path_;
};

std::optional<store::EntryId> parse_id(std::string_view text);

/// Whether a command's inputs are one conversation's id, and not a file of that name.
bool names_conversation(const std::vector<std::string>& inputs);
/// `text` is an id, or empty for the latest conversation. Throws `Error`.
store::EntryId choose_conversation(store::Reader& reader, const std::string& text);

}  // namespace tooltrace::cli
