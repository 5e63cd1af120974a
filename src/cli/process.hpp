// Settings of the whole process.
#pragma once

#include <csignal>

namespace tooltrace::cli {

/// For a server: takes as many descriptors as allowed, and survives a closed pipe or a full disk.
void prepare_to_serve();

/// Make it before any thread starts, so that SIGINT, SIGTERM and SIGHUP reach only `wait`.
class StopSignals {
 public:
  StopSignals();
  /// Gives the signal.
  int wait();
  /// For a caller that polls, and does not wait.
  [[nodiscard]] bool is_raised() const;

 private:
  sigset_t signals_{};
};

}  // namespace tooltrace::cli
