#include "launch/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>
#include <optional>
#include <thread>

#include "support/environment.hpp"

namespace tooltrace::launch {
namespace {

constexpr int kNotFound = 127;
constexpr int kNotRunnable = 126;
constexpr int kSignalled = 128;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool is_open(std::size_t descriptor) { return fcntl(static_cast<int>(descriptor), F_GETFD) >= 0; }

bool write_output(std::string_view bytes) {
  while (!bytes.empty()) {
    pollfd output{STDOUT_FILENO, POLLOUT, 0};
    const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written < 0 && (errno != EAGAIN || poll(&output, 1, -1) < 0)) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

/// Copies a pipe to standard output and to a file. It does not wait for the end of the pipe, which a process that the
/// agent left behind may hold open.
class Tee {
 public:
  explicit Tee(const std::filesystem::path& copy) : copy_(copy, std::ios::binary) {
    if (pipe(ends_.data()) != 0) throw Error("no pipe could be made for the agent's output");
    for (const int end : ends_) fcntl(end, F_SETFD, FD_CLOEXEC);
    thread_ = std::thread([this] { pump(); });
  }
  Tee(const Tee&) = delete;
  Tee& operator=(const Tee&) = delete;
  ~Tee() {
    close(ends_[1]);
    is_stopping_ = true;
    thread_.join();
  }

  [[nodiscard]] int input() const { return ends_[1]; }

 private:
  void pump() {
    constexpr int kPatienceMilliseconds = 100;
    std::vector<char> buffer(std::size_t{1} << 20U);  // One read then empties the pipe.
    for (bool is_last = false; !is_last;) {
      is_last = is_stopping_;
      pollfd pipe{ends_[0], POLLIN, 0};
      if (poll(&pipe, 1, is_last ? 0 : kPatienceMilliseconds) <= 0) continue;
      const ssize_t size = read(ends_[0], buffer.data(), buffer.size());
      if (size <= 0) break;
      copy_.write(buffer.data(), size);
      if (!write_output({buffer.data(), static_cast<std::size_t>(size)})) break;
    }
    close(ends_[0]);
  }

  std::ofstream copy_;
  std::array<int, 2> ends_{};
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

/// Gives the signal, and whether the terminal sent it.
std::pair<int, bool> next_signal(const sigset_t& watched) {
#ifdef SI_KERNEL
  siginfo_t signal{};
  while (sigwaitinfo(&watched, &signal) < 0) {
  }
  return {signal.si_signo, signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP};
#else
  int signal = 0;
  sigwait(&watched, &signal);
  return {signal, (signal == SIGINT || signal == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp()};
#endif
}

}  // namespace

Variables own_variables() {
  Variables variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t sign = text.find('=');
    if (sign != std::string_view::npos) variables.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  return variables;
}

Supervisor::Supervisor() {
  for (std::size_t descriptor = 0; descriptor < kDescriptorsSeen; ++descriptor)
    inherited_[descriptor] = is_open(descriptor);
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&watched_, signal);
  pthread_sigmask(SIG_BLOCK, &watched_, &mask_before_);
  std::ignore = std::signal(SIGCHLD, [](int /*signal*/) {});  // If it is ignored, there is nothing to wait for.
  sigemptyset(&ignored_here_);
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (std::signal(signal, SIG_IGN) != SIG_IGN) sigaddset(&ignored_here_, signal);
  }
}

int Supervisor::run(Command command, const std::filesystem::path& output_copy) {
  std::optional<Tee> tee;
  if (!output_copy.empty()) tee.emplace(output_copy);
  return wait_for(start(command, tee ? tee->input() : STDOUT_FILENO));
}

pid_t Supervisor::start(Command& command, int output) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.variables) variables.push_back(fmt::format("{}={}", name, value));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output != STDOUT_FILENO) posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  for (std::size_t descriptor = STDERR_FILENO + 1; descriptor < kDescriptorsSeen; ++descriptor) {
    if (!inherited_[descriptor] && is_open(descriptor))
      posix_spawn_file_actions_addclose(&actions, static_cast<int>(descriptor));
  }

#ifdef __GLIBC__
  posix_spawn_file_actions_addclosefrom_np(&actions, kDescriptorsSeen);
#endif

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask_before_);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, command.words[0].c_str(), &actions, &attributes,
                                   pointers_to(command.words).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw StartFailure(fmt::format("{}: {}", command.words[0], std::generic_category().message(failure)),
                       failure == ENOENT ? kNotFound : kNotRunnable);
  }
  return child;
}

int Supervisor::wait_for(pid_t child) {
  for (;;) {
    const auto [signal, is_from_terminal] = next_signal(watched_);
    if (signal != SIGCHLD) {
      // The terminal sends its keys to the whole group, so the agent has had those.
      if (!is_from_terminal) kill(child, signal);
      continue;
    }
    int status = 0;
    if (waitpid(child, &status, WNOHANG | WUNTRACED) != child) continue;
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    if (WIFSIGNALED(status)) return kSignalled + WTERMSIG(status);
    if (tcgetpgrp(STDIN_FILENO) != getpgrp()) continue;
    // The agent suspended itself, and the shell takes the terminal back only once we stop too.
    std::ignore = raise(SIGTSTP);
    kill(child, SIGCONT);
  }
}

}  // namespace tooltrace::launch
