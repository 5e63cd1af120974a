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
    return {"--store", &text_, "PATH|URL",
            "An SQLite file, or postgresql://… (default: tooltrace/traces.db under the XDG state folder)"};
  }
  [[nodiscard]] store::Location location() const {
    return text_.empty() ? store::Location(store::state_folder() / "traces.db") : text_;
  }
  /// For a command that is to use the same store: the flag after a space, or nothing.
  [[nodiscard]] std::string as_given() const {
    return text_.empty() ? "" : " --store " + shell_word(location().shown());
  }
  /// Where probes and matrices are kept.
  [[nodiscard]] std::filesystem::path runs_folder() const {
    return (location().is_postgresql() ? store::state_folder()
                                       : std::filesystem::path(location().text()).parent_path()) /
           "runs";
  }
  [[nodiscard]] store::Store open() const { return {location(), store::Store::IfMissing::fail}; }

 private:
  std::string text_;
};

std::optional<store::EntryId> parse_id(std::string_view text);

/// Whether a command's inputs are one conversation's id, and not a file of that name.
bool names_conversation(const std::vector<std::string>& inputs);
/// `text` is an id, or empty for the latest conversation. Throws `Error`.
store::EntryId choose_conversation(store::Reader& reader, const std::string& text);

}  // namespace tooltrace::cli
