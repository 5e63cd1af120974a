// What a command is about: files, or a recorded conversation.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/store_flag.hpp"
#include "diagnosis/verdict.hpp"
#include "experiment/recording.hpp"

namespace tooltrace::cli {

class Subject {
 public:
  /// No input stands for the latest conversation. `server` overrides what the trace says, unless it is empty.
  Subject(std::vector<std::string> inputs, const StoreFlag& store, std::string server = "");

  /// Credentials are left out. Throws `Error`.
  void read(const std::function<void(trace::Line)>& on_line);
  experiment::Recording recording();

  // These hold once it has been read.
  [[nodiscard]] std::string name() const;
  /// Gives each finding that has a next experiment its command.
  void add_commands(diagnosis::Verdict& verdict) const;

 private:
  std::vector<std::string> inputs_;
  const StoreFlag& store_;
  std::string server_;
  std::optional<store::EntryId> conversation_;
  bool is_own_ = false;
  /// For each exchange.
  std::vector<std::string> base_urls_;
};

/// `words` name the trace, and `exchange` counts within it.
std::string command_for(const diagnosis::Finding& finding, std::string_view words, std::int64_t exchange);

/// Throws `Error` for a request that has been redacted.
void refuse_placeholders(Protocol protocol, const std::string& body);
/// Whether a URL from a file may stand in a command or a script: a key that goes there stays on this machine, or goes
/// to its maker.
bool is_harmless_url(const std::string& url);

}  // namespace tooltrace::cli
