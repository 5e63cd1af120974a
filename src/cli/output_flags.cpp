#include "cli/output_flags.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "cli/io.hpp"
#include "report/checklist.hpp"
#include "support/crypto.hpp"
#include "support/files.hpp"

namespace tooltrace::cli {

std::vector<Option> FormatFlag::options() {
  return {{"--format", &format_, "NAME", fmt::format("One of {} (default: {})", fmt::join(formats_, ", "), formats_[0]),
           true},
          {"--json", &json_, "", "The same as --format json"}};
}

std::string FormatFlag::resolve() const {
  if (std::ranges::count(formats_, format_) == 0)
    throw Error(fmt::format("--format must be one of {}", fmt::join(formats_, ", ")));
  return json_ && format_ == formats_[0] ? "json" : format_;
}

void print_checklist(const std::string& format, const experiment::Checklist& list, std::string_view suite,
                     const std::string& json) {
  if (format == "json") {
    write_output(json + "\n");
  } else if (format == "table") {
    write_output(report::checklist_text(list, report::Terminal::of(STDOUT_FILENO)));
  } else {
    write_output(format == "junit" ? report::checklist_junit(list, suite) : report::checklist_markdown(list));
  }
  flush_output();
}

std::filesystem::path claim_run_folder(const std::string& asked, std::string_view kind, const StoreFlag& store) {
  std::filesystem::path folder = asked;
  if (asked.empty())
    folder = store.runs_folder() /
             fmt::format("{}-{:%Y%m%d-%H%M%S}-{}", kind, fmt::gmtime(std::time(nullptr)), lower(random_token(4)));
  claim_folder(folder);
  return folder;
}

std::string progress_bar(std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t kWidth = 30;
  return fmt::format("[{:<{}}]", std::string(total == 0 ? kWidth : std::min(done, total) * kWidth / total, '#'),
                     kWidth);
}

void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) write_error("\r\x1b[K" + report::Terminal::of(STDERR_FILENO).clip(text));
}

}  // namespace tooltrace::cli
