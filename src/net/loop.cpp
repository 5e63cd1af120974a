#include "net/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace tooltrace::net {

namespace asio = boost::asio;

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) {}

Loop::~Loop() = default;

void Loop::run() {
  const auto work = asio::make_work_guard(*context_);
  context_->restart();
  context_->run();
}

void Loop::stop() {
  post([this] { context_->stop(); });
}

void Loop::post(std::function<void()> task) { asio::post(*context_, std::move(task)); }

class Timer::State : public std::enable_shared_from_this<State> {
 public:
  State(Loop& loop, std::function<void()> on_expiry) : timer_(loop.context()), on_expiry_(std::move(on_expiry)) {}

  void set(Clock::time_point deadline) {
    deadline_ = deadline;
    if (deadline >= wake_up_) return;
    wake_up_ = deadline;
    timer_.expires_at(deadline);
    timer_.async_wait([weak = weak_from_this()](const boost::system::error_code& cancelled) {
      const std::shared_ptr<State> self = weak.lock();
      if (self && !cancelled) self->wake();
    });
  }

 private:
  void wake() {
    wake_up_ = Clock::time_point::max();
    if (Clock::now() < deadline_) {
      set(deadline_);
      return;
    }
    deadline_ = Clock::time_point::max();
    on_expiry_();
  }

  asio::steady_timer timer_;
  std::function<void()> on_expiry_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point wake_up_ = Clock::time_point::max();
};

Timer::Timer(Loop& loop, std::function<void()> on_expiry)
    : state_(std::make_shared<State>(loop, std::move(on_expiry))) {}

Timer::~Timer() = default;

void Timer::expire_after(Clock::duration delay) { state_->set(Clock::now() + delay); }

void Timer::disarm() { state_->set(Clock::time_point::max()); }

}  // namespace tooltrace::net
