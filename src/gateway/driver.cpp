#include "gateway/driver.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include "gateway/core.hpp"
#include "gateway/forwarding.hpp"
#include "gateway/relay.hpp"

namespace tooltrace::gateway {
namespace {

/// The exchange is read from its record, so what would go to a client goes nowhere.
class Listening final : public net::Reply {
 public:
  Listening(net::Loop& loop, std::function<void()> on_end)
      : on_end_(std::move(on_end)), deadline_(loop, [this] { leave(); }) {}

  void listen(std::shared_ptr<Listener> listener) override { listener_ = std::move(listener); }
  void start(int /*status*/, const Headers& /*headers*/, std::optional<std::size_t> /*length*/) override {}
  void write(std::string_view /*bytes*/) override {}
  void finish(std::string_view /*last_bytes*/) override { abort(); }
  [[nodiscard]] std::size_t backlog() const override { return 0; }

  void abort() override {
    const std::shared_ptr<Listener> listener = std::exchange(listener_, nullptr);
    deadline_.disarm();
    if (on_end_) std::exchange(on_end_, nullptr)();
  }

  void leave_after(std::chrono::milliseconds patience) { deadline_.expire_after(patience); }

  void leave() {
    if (const std::shared_ptr<Listener> listener = listener_) listener->on_client_closed();
  }

 private:
  std::function<void()> on_end_;
  std::shared_ptr<Listener> listener_;
  net::Timer deadline_;
};

}  // namespace

class Driver::Parts {
 public:
  explicit Parts(Options options) : core_(std::move(options)), worker_(core_, loop_), thread_([this] { loop_.run(); }) {
    core_.recorder.submit({[](Journal& journal) { journal.writer().set_origin(store::Origin::experiment); }});
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  ~Parts() {
    on_loop([this](const std::function<void()>& done) {
      for (const std::shared_ptr<Listening>& reply : std::list(open_)) reply->leave();
      done();
    });
    core_.finish({});
    loop_.stop();
    thread_.join();
  }

  void send(net::Request request, std::size_t tag, std::optional<std::chrono::milliseconds> patience) {
    loop_.post([this, request = std::move(request), tag, patience]() mutable {
      const auto place = open_.emplace(open_.end());
      const auto reply = *place = std::make_shared<Listening>(loop_, [this, place] { open_.erase(place); });
      if (patience) reply->leave_after(*patience);
      const auto relay = std::make_shared<Relay>(worker_, reply);
      relay->when_settled([this, tag](Record& record) {
        const std::scoped_lock lock(mutex_);
        settled_.push_back({tag, std::move(record.exchange), record.receipt.conversation});
        wake_.notify_one();
      });
      relay->start(std::move(request));
    });
  }

  std::optional<Settled> next(std::chrono::milliseconds wait) {
    std::unique_lock lock(mutex_);
    if (!wake_.wait_for(lock, wait, [this] { return !settled_.empty(); })) return std::nullopt;
    Settled first = std::move(settled_.front());
    settled_.pop_front();
    return first;
  }

  void identify() {
    Headers headers;
    replace_credentials(headers, core_.options.api_key.value_or(""), false);
    on_loop([&](std::function<void()> done) { worker_.after_introduction(headers, std::move(done)); });
  }

  [[nodiscard]] servers::Identity identity() const { return core_.acquaintance.identity(); }

 private:
  void on_loop(const std::function<void(std::function<void()> done)>& task) {
    const auto ended = std::make_shared<std::promise<void>>();
    loop_.post([task, ended] { task([ended] { ended->set_value(); }); });
    ended->get_future().wait();
  }

  // These outlive every record.
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Settled> settled_;

  Core core_;
  net::Loop loop_;
  Worker worker_;
  std::list<std::shared_ptr<Listening>> open_;
  std::thread thread_;
};

Driver::Driver(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Driver::~Driver() = default;

void Driver::send(net::Request request, std::size_t tag, std::optional<std::chrono::milliseconds> patience) {
  parts_->send(std::move(request), tag, patience);
}

std::optional<Settled> Driver::next(std::chrono::milliseconds wait) { return parts_->next(wait); }

servers::Identity Driver::identify() {
  parts_->identify();
  return identity();
}

servers::Identity Driver::identity() const { return parts_->identity(); }

}  // namespace tooltrace::gateway
