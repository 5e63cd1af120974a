// Runs the agent in our own process group, so that the terminal, its size and its signals are the agent's.
#pragma once

#include <bitset>
#include <csignal>
#include <filesystem>

#include "launch/plan.hpp"
#include "support/error.hpp"

namespace tooltrace::launch {

/// The program could not be started. `status` is what a shell would exit with.
struct StartFailure : Error {
  StartFailure(const std::string& message, int exit_status) : Error(message), status(exit_status) {}
  int status;
};

Variables own_variables();

/// Make it before any thread starts: from then on, the signals that would end this process only reach `run`.
class Supervisor {
 public:
  Supervisor();

  /// Gives the exit status as a shell would. If `output_copy` is set, that file also gets the standard output.
  int run(Command command, const std::filesystem::path& output_copy);

 private:
  pid_t start(Command& command, int output);
  int wait_for(pid_t child);

  static constexpr std::size_t kDescriptorsSeen = 256;

  /// The agent gets the descriptors that we were given, as for `<(…)`, and none of the gateway's.
  std::bitset<kDescriptorsSeen> inherited_;
  sigset_t watched_{};
  sigset_t mask_before_{};
  sigset_t ignored_here_{};
};

}  // namespace tooltrace::launch
