#include "kit/program.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>
#include <utility>

#include "kit/wire.hpp"
#include "store/reader.hpp"
#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

std::vector<char*> pointers_to(Arguments& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Arguments joined(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

bool eventually(const std::function<bool()>& is_done) {
  for (int tries = 0; tries < 4000; ++tries) {
    if (is_done()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

Child::Child(Arguments arguments, Arguments environment, std::string_view input, const std::string& executable) {
  write_file(folder_ / "in", input);
  arguments.insert(arguments.begin(), executable.empty() ? program().string() : executable);
  environment.push_back("HOME=" + folder_.path().string());
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, (folder_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, (folder_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, 2, (folder_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  const int failure = posix_spawn(&pid_, arguments[0].c_str(), &files, nullptr, pointers_to(arguments).data(),
                                  pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) throw std::runtime_error("cannot start " + arguments[0]);
}

Finished run_shell(const std::string& line, Arguments environment) {
  environment.emplace_back("PATH=/usr/bin:/bin");
  return Child({"-c", line}, std::move(environment), "", "/bin/sh").wait();
}

void expect_refusal(const Arguments& arguments, std::string_view words, const Arguments& environment) {
  const Finished finished = run(arguments, environment);
  EXPECT_EQ(finished.status, 2);
  EXPECT_EQ(finished.out, "");
  EXPECT_TRUE(contains(finished.err, words)) << finished.err;
}

Child::~Child() {
  if (pid_ != 0) stop(SIGKILL);
}

Finished Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(folder_ / "out"),
          read_file(folder_ / "err")};
}

Finished Child::stop(int signal) {
  kill(pid_, signal);
  return wait();
}

std::string Child::await_log(std::string_view text) {
  std::string log;
  EXPECT_TRUE(eventually([&] { return contains(log = read_file(folder_ / "err"), text); }))
      << "no \"" << text << "\" in: " << log;
  return log;
}

Finished run(Arguments arguments, Arguments environment, std::string_view input) {
  return Child(std::move(arguments), std::move(environment), input).wait();
}

Served::Served(const std::string& upstream, const Arguments& flags, const Arguments& environment,
               const std::string& store)
    : store_(store.empty() ? folder_ / "store.db" : store),
      child_(joined({"serve", "--upstream", upstream, "--listen", "127.0.0.1:0", "--store", store_}, flags),
             environment) {
  const std::string log = child_.await_log("recording to");
  url_ = log.substr(log.find("http://"));
  url_.resize(url_.find(' '));
}

Served::~Served() {
  if (is_stopped_) return;
  const Finished finished = stop(SIGINT);
  EXPECT_EQ(finished.status, 0) << finished.err;
}

Finished Served::stop(int signal) {
  is_stopped_ = true;
  return child_.stop(signal);
}

int Served::metric(const std::string& series) const {
  const std::string text = ask(url_, "GET /_tooltrace/metrics HTTP/1.1\r\n\r\n").body;
  const std::size_t at = text.find("\ntooltrace_" + series + " ");
  return at == std::string::npos ? 0 : std::stoi(text.substr(text.find(' ', at)));
}

std::vector<trace::Line> Served::lines() const {
  std::vector<trace::Line> lines;
  store::Store store(store_, store::Store::IfMissing::fail);
  store::Reader(store).read_all([&](const trace::Line& line) { lines.push_back(line); });
  return lines;
}

std::vector<trace::Exchange> Served::exchanges(std::size_t count) const {
  std::vector<trace::Exchange> found;
  EXPECT_TRUE(eventually([&] {
    found.clear();
    for (const trace::Line& line : lines()) {
      if (const auto* exchange = std::get_if<trace::Exchange>(&line)) found.push_back(*exchange);
    }
    return found.size() >= count;
  }));
  found.resize(std::max(found.size(), count));
  return found;
}

}  // namespace tooltrace::kit
