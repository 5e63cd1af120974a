// How an experiment's result is printed, and where it is kept.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "cli/store_flag.hpp"
#include "experiment/checklist.hpp"

namespace tooltrace::cli {

class FormatFlag {
 public:
  /// The first is the default.
  explicit FormatFlag(std::vector<std::string> formats) : formats_(std::move(formats)), format_(formats_[0]) {}

  std::vector<Option> options();
  /// Throws `Error`.
  [[nodiscard]] std::string resolve() const;

 private:
  std::vector<std::string> formats_;
  std::string format_;
  bool json_ = false;
};

/// `json` is the whole result.
void print_checklist(const std::string& format, const experiment::Checklist& list, std::string_view suite,
                     const std::string& json);

/// `asked`, or else a new folder beside the store. Throws `Error` if `asked` holds something.
std::filesystem::path claim_run_folder(const std::string& asked, std::string_view kind, const StoreFlag& store);

/// One line on standard error that later ones replace, if that is a terminal. An empty text clears it.
void show_progress(std::string_view text);
std::string progress_bar(std::uint64_t done, std::uint64_t total);

}  // namespace tooltrace::cli
