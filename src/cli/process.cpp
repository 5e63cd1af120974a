#include "cli/process.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace tooltrace::cli {

void prepare_to_serve() {
  rlimit descriptors{};
  if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
    descriptors.rlim_cur = descriptors.rlim_max;
    // macOS calls it unlimited, and refuses that.
    if (descriptors.rlim_cur == RLIM_INFINITY) descriptors.rlim_cur = 10'240;
    setrlimit(RLIMIT_NOFILE, &descriptors);
  }
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
}

StopSignals::StopSignals() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals_, SIGHUP);  // nohup must keep its meaning.
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopSignals::is_raised() const {
  sigset_t pending{};
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP}, [&](int signal) {
    return sigismember(&pending, signal) == 1 && sigismember(&signals_, signal) == 1;
  });
}

int StopSignals::wait() {
  int signal = 0;
  sigwait(&signals_, &signal);
  return signal;
}

}  // namespace tooltrace::cli
