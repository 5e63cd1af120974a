// Runs the real program, with an environment that holds only what a test gives it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "kit/files.hpp"

namespace tooltrace::kit {

using Arguments = std::vector<std::string>;

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

/// Waits up to twenty seconds for what another process does in its own time.
bool eventually(const std::function<bool()>& is_done);

class Child {
 public:
  explicit Child(Arguments arguments, Arguments environment = {}, std::string_view input = "",
                 const std::string& executable = "");
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  Finished wait();
  Finished stop(int signal);
  /// Waits until standard error has `text`, and gives all of it.
  std::string await_log(std::string_view text);

 private:
  TempDir folder_;
  pid_t pid_ = 0;
};

Finished run(Arguments arguments, Arguments environment = {}, std::string_view input = "");

/// Exit 2, nothing on standard output, and `words` in the error.
void expect_refusal(const Arguments& arguments, std::string_view words, const Arguments& environment = {});

/// Runs a line of `sh`, with the usual programs on its PATH.
Finished run_shell(const std::string& line, Arguments environment = {});

/// `tooltrace serve` on a free port.
class Served {
 public:
  /// An empty `store` stands for a new one.
  explicit Served(const std::string& upstream, const Arguments& flags = {}, const Arguments& environment = {},
                  const std::string& store = "");
  Served(const Served&) = delete;
  Served& operator=(const Served&) = delete;
  /// Fails the test unless the gateway ends cleanly.
  ~Served();

  [[nodiscard]] pid_t pid() const { return child_.pid(); }
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] const std::string& store() const { return store_; }
  std::string await_log(std::string_view text) { return child_.await_log(text); }
  Finished stop(int signal);

  /// The value of one series, without the prefix `tooltrace_`. 0 if it is not there.
  [[nodiscard]] int metric(const std::string& series) const;
  [[nodiscard]] std::vector<trace::Line> lines() const;
  /// Waits until at least `count` are recorded.
  [[nodiscard]] std::vector<trace::Exchange> exchanges(std::size_t count = 1) const;

 private:
  TempDir folder_;
  std::string store_;
  Child child_;
  std::string url_;
  bool is_stopped_ = false;
};

}  // namespace tooltrace::kit
