// An event loop for one thread. Everything in this folder belongs to one loop and needs no lock.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tooltrace::net {

using Clock = std::chrono::steady_clock;

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Runs until `stop`.
  void run();
  /// These two may be called from any thread.
  void stop();
  void post(std::function<void()> task);

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

/// A loop with a thread of its own. Its end waits for what has been posted.
class LoopThread {
 public:
  LoopThread() : thread_([this] { loop_.run(); }) {}
  LoopThread(const LoopThread&) = delete;
  LoopThread& operator=(const LoopThread&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a thread that cannot be told to stop cannot be left running either.
  ~LoopThread() {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
  }

  void post(std::function<void()> task) { loop_.post(std::move(task)); }

 private:
  Loop loop_;
  std::thread thread_;
};

/// Calls back once its deadline has passed. Moving the deadline later costs no system call, which suits idle timeouts.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_expiry);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void expire_after(Clock::duration delay);
  void disarm();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace tooltrace::net
