#include "cli/agent_trial.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <utility>

#include "cli/io.hpp"
#include "gateway/journal.hpp"
#include "store/reader.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"

namespace tooltrace::cli {
namespace {

int run_shell(std::string line) {
  // This process holds its stop signals back, and the child must not.
  sigset_t none{};
  sigemptyset(&none);
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words = {shell.data(), flag.data(), line.data(), nullptr};
  pid_t child = 0;
  const int failure = posix_spawn(&child, shell.c_str(), nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) throw Error("cannot start /bin/sh: " + std::generic_category().message(failure));
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace

std::vector<trace::Line> run_agent_once(const std::string& command, const gateway::Options& target,
                                        const std::string& key_variable, const std::string& model,
                                        std::size_t most_requests) {
  constexpr int kCannotStart = 126;
  const TemporaryFolder folder;
  const std::filesystem::path own_store = folder.path() / "trial.db";
  std::string line = fmt::format("exec {} run --store {} --upstream {} --model {} --max-requests {}", program_name(),
                                 shell_word(own_store.string()), shell_word(target.upstream), shell_word(model),
                                 std::min<std::size_t>(most_requests, std::numeric_limits<int>::max()));
  for (const auto& [flag, value] : {std::pair("--api-key-env", key_variable),
                                    {"--server", target.server_name},
                                    {"--ca-file", target.ca_file},
                                    {"--idle-timeout", std::to_string(target.server.idle_timeout.count())}}) {
    if (!value.empty()) line += fmt::format(" {} {}", flag, shell_word(value));
  }
  // The other cells know no such settings, and this one may differ from them only by its agent.
  constexpr std::string_view kSettings =
      "TOOLTRACE_CONFIG TOOLTRACE_FIX TOOLTRACE_RECOVER_CALLS TOOLTRACE_NATIVE TOOLTRACE_RAW TOOLTRACE_LISTEN";
  const int status = run_shell(fmt::format("unset {}; exec </dev/null >/dev/null 2>{}; {} -- {}", kSettings,
                                           shell_word((folder.path() / "errors").string()), line, command));
  std::vector<trace::Line> lines;
  if (std::filesystem::exists(own_store)) {
    store::Store recorded(own_store, store::Store::IfMissing::fail);
    store::Reader(recorded).read_all([&](trace::Line each) { lines.push_back(std::move(each)); });
  }
  if (lines.empty() || (status == kCannotStart || status == kCannotStart + 1))
    throw Error("the agent did not run: " + abridge(trim(read_whole_file(folder.path() / "errors")), 300));
  store::Store store(target.store, store::Store::IfMissing::create);
  gateway::Journal journal(store, nullptr);
  journal.writer().begin();
  for (const trace::Line& each : lines) journal.import(each);
  journal.writer().set_origin(store::Origin::experiment);
  journal.writer().commit();
  return lines;
}

}  // namespace tooltrace::cli
