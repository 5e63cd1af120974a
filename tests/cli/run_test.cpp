#include <gmock/gmock.h>
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "kit/chat.hpp"
#include "kit/program.hpp"
#include "kit/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Shell code that sends the request in $1 as an agent would, with the key in $2 or else the one that it was given.
constexpr std::string_view kAsk = R"sh(ask() {
  local rest=${OPENAI_BASE_URL#http://127.0.0.1:}
  exec 5<>"/dev/tcp/127.0.0.1/${rest%%/*}"
  printf 'POST /%s/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\nconnection: close\r\n' "${rest#*/}" >&5
  printf 'authorization: Bearer %s\r\ncookie: login\r\ncontent-length: %s\r\n\r\n%s' "${2:-$OPENAI_API_KEY}" ${#1} "$1" >&5
  /bin/cat <&5 >/dev/null
}
)sh";

Arguments run_script(const std::string& upstream, std::string_view script, Arguments flags = {}) {
  flags.insert(flags.begin(), {"run", "--upstream", upstream, "--raw", "off"});
  flags.insert(flags.end(), {"--", "/bin/bash", "-c", std::string(kAsk).append(script), "agent", request({user()})});
  return flags;
}

std::string leak() { return http_answer(answer(assistant({}, "", block(invoke())))); }

TEST(Run, TheStatusAndTheOutputAreTheAgentsAndTheVerdictGoesToStandardError) {
  const FakeServer upstream(leak());
  const Finished finished = run(run_script(upstream.url(), R"(ask "$1"; echo own words; exit 7)"));
  EXPECT_EQ(finished.status, 7);
  EXPECT_EQ(finished.out, "own words\n");
  EXPECT_THAT(finished.err, HasSubstr("broken at parser"));
  EXPECT_EQ(run(run_script(upstream.url(), R"(ask "$1")", {"--check"})).status, 1);
  EXPECT_EQ(run(run_script(upstream.url(), "kill -9 $$")).status, 128 + SIGKILL);
}

TEST(Run, TheAgentGetsItsArgumentsExactly) {
  const Finished finished =
      run({"run", "--upstream", "http://127.0.0.1:9", "--", "/usr/bin/printf", "<%s>", "[a, b]", "", "--", "--fix"});
  EXPECT_EQ(finished.out, "<[a, b]><><--><--fix>");
}

TEST(Run, AnAgentThatStopsWithACallInHandHasDroppedIt) {
  const FakeServer upstream(http_answer(answer(assistant({call()}))));
  EXPECT_THAT(run(run_script(upstream.url(), R"(ask "$1")")).err, HasSubstr("broken at harness"));
}

TEST(Run, SaysSoIfNoTrafficCameOrTheProgramIsMissing) {
  const FakeServer upstream(leak());
  const Finished silent = run(run_script(upstream.url(), "true", {"--check"}));
  EXPECT_EQ(silent.status, 3);
  EXPECT_THAT(silent.err, AllOf(HasSubstr("NO TRAFFIC"), HasSubstr("OPENAI_BASE_URL")));
  const Finished missing = run({"run", "--upstream", upstream.url(), "--", "no-such-agent"});
  EXPECT_EQ(missing.status, 127);
  EXPECT_THAT(missing.err, HasSubstr("no-such-agent: No such file"));
}

TEST(Run, TheUpstreamGetsOnlyItsOwnKeyAndTheAgentNeverSeesIt) {
  FakeServer upstream(leak());
  const Finished finished =
      run(run_script(upstream.url(), R"(ask "$1"; ask "$1" other; set)", {"--api-key-env", "KEY"}),
          {"KEY=sk-real-0123456789"});
  EXPECT_THAT(finished.out, AllOf(HasSubstr("KEY=tooltrace-"), Not(HasSubstr("sk-real"))));
  EXPECT_THAT(finished.err, HasSubstr("refused a request with 401"));
  ASSERT_EQ(upstream.requests().size(), 1);
  EXPECT_THAT(upstream.requests()[0].head, AllOf(HasSubstr("POST /v1/chat/completions "), HasSubstr("sk-real"),
                                                 Not(HasSubstr("tooltrace-")), Not(HasSubstr("cookie"))));

  run(run_script(upstream.url(), R"(ask "$1" sk-vendor)"));
  EXPECT_THAT(upstream.requests().at(1).head, Not(HasSubstr("authorization")));
}

TEST(Run, DeepSeeksKeyGoesToDeepSeekAlone) {
  FakeServer upstream(leak());
  const Arguments key = {"DEEPSEEK_API_KEY=sk-real-0123456789"};
  run(run_script(upstream.url(), R"(ask "$1")", {"--server", "deepseek"}), key);
  run(run_script(upstream.url(), R"(ask "$1")"), key);
  EXPECT_THAT(upstream.requests().at(0).head, HasSubstr("sk-real"));
  EXPECT_THAT(upstream.requests().at(1).head, Not(HasSubstr("sk-real")));
}

TEST(Run, ASignalToUsReachesTheAgentAndTheVerdictStillComes) {
  const FakeServer upstream(leak());
  Child child(run_script(upstream.url(), R"(ask "$1"; echo ready >&2; exec /bin/sleep 20)"));
  child.await_log("ready");
  const Finished finished = child.stop(SIGTERM);
  EXPECT_EQ(finished.status, 128 + SIGTERM);
  EXPECT_THAT(finished.err, HasSubstr("broken at parser"));
}

/// The program on a pseudo-terminal of its own.
class OnTerminal {
 public:
  explicit OnTerminal(Arguments arguments) {
    arguments.insert(arguments.begin(), program().string());
    std::vector<char*> words;
    for (std::string& argument : arguments) words.push_back(argument.data());
    words.push_back(nullptr);
    std::string home = "HOME=" + home_.path().string();
    const std::array<char*, 2> variables = {home.data(), nullptr};
    const winsize size{.ws_row = 31, .ws_col = 97};
    pid_ = forkpty(&terminal_, nullptr, nullptr, &size);
    if (pid_ == 0) _exit(execve(words[0], words.data(), variables.data()));
  }
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal() { close(terminal_); }

  void type(std::string_view keys) const { ASSERT_EQ(write(terminal_, keys.data(), keys.size()), keys.size()); }
  void resize(winsize size) const { ioctl(terminal_, TIOCSWINSZ, &size); }

  /// What appears on the screen, through `text`.
  [[nodiscard]] std::string read_through(std::string_view text) const {
    std::string screen;
    pollfd ready{terminal_, POLLIN, 0};
    for (char c = 0; !screen.ends_with(text) && poll(&ready, 1, 20'000) == 1 && read(terminal_, &c, 1) == 1;)
      screen += c;
    return screen;
  }

  [[nodiscard]] int wait() const {
    int status = 0;
    waitpid(pid_, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  TempDir home_;
  int terminal_ = -1;
  pid_t pid_ = 0;
};

TEST(Run, TheTerminalItsSizeAndControlCBelongToTheAgent) {
  FakeServer upstream(leak());
  const OnTerminal terminal(run_script(upstream.url(), R"sh(
    /bin/stty -echo
    interrupts=0
    trap 'interrupts=$((interrupts + 1))' INT
    trap 'resized=yes' WINCH
    [[ -t 0 && -t 1 && -t 2 ]] && echo "size $(/bin/stty size)"
    until [[ $resized ]]; do /bin/sleep 0.01; done
    echo "size $(/bin/stty size)"
    until ((interrupts > 0)); do read -r -t 0.01; done
    echo "interrupted"
    read -r line
    ask "$1"
    echo "got $line after $interrupts"
    exit 5)sh"));
  EXPECT_THAT(terminal.read_through("\n"), testing::HasSubstr("the viewer is at"));
  EXPECT_EQ(terminal.read_through("\n"), "size 31 97\r\n");
  terminal.resize({.ws_row = 40, .ws_col = 120});
  EXPECT_EQ(terminal.read_through("\n"), "size 40 120\r\n");
  terminal.type("\x03");
  EXPECT_EQ(terminal.read_through("\n"), "interrupted\r\n");
  terminal.type("hello\n");
  EXPECT_EQ(terminal.read_through("\n"), "got hello after 1\r\n");
  EXPECT_THAT(terminal.read_through("broken at parser"), testing::EndsWith("broken at parser"));
  EXPECT_EQ(terminal.wait(), 5);
  EXPECT_EQ(upstream.requests().size(), 1);
}

}  // namespace
}  // namespace tooltrace::kit
