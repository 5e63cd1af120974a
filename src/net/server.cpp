#include "net/server.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <sys/resource.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <deque>
#include <future>
#include <thread>

#include "net/connection.hpp"
#include "net/url.hpp"
#include "support/error.hpp"

namespace tooltrace::net {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

/// When descriptors run out, accepting again at once would only spin.
constexpr std::chrono::milliseconds kAcceptPause{50};

struct Worker {
  Loop loop;
  std::unique_ptr<Handler> handler;
  std::optional<Connections> connections;
  std::thread thread;
};

/// Waits for `task`, and for what it has posted.
void run_on(Loop& loop, const std::function<void()>& task) {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  loop.post([&loop, &task, done] {
    task();
    // What a loop's own thread posts is queued later than what another posts meanwhile, so this has to come from here.
    loop.post([done] { done->set_value(); });
  });
  finished.wait();
}

/// A relayed request takes a second descriptor.
std::size_t connections_that_fit() {
  constexpr rlim_t kOtherDescriptors = 128;
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return (std::max(limit.rlim_cur, 2 * kOtherDescriptors) - kOtherDescriptors) / 2;
}

}  // namespace

class Server::Threads {
 public:
  explicit Threads(const ServerOptions& options)
      : capacity_{options.idle_timeout, std::min(options.most_connections, connections_that_fit())},
        workers_(options.threads > 0 ? options.threads : std::max(1U, std::thread::hardware_concurrency())),
        acceptor_(workers_[0].loop.context()),
        pause_(workers_[0].loop, [this] { accept(); }) {
    const Authority address = split_authority(options.listen);
    if (address.host.empty() || !address.port) {
      throw Error(
          fmt::format("cannot listen on \"{}\": write it as HOST:PORT, such as 127.0.0.1:8787", options.listen));
    }
    try {
      Tcp::resolver resolver(workers_[0].loop.context());
      const std::string host = address.host == "localhost" ? "127.0.0.1" : address.host;
      const Tcp::endpoint wanted = *resolver.resolve(host, std::to_string(*address.port)).begin();
      acceptor_ = Tcp::acceptor(workers_[0].loop.context(), wanted);
      fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
      endpoint_ = acceptor_.local_endpoint();
    } catch (const boost::system::system_error& failure) {
      throw Error(fmt::format("cannot listen on {}: {}. Choose another address with --listen", options.listen,
                              failure.code().message()));
    }
  }

  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): threads that cannot be stopped must end the program.
  ~Threads() {
    close();
    for (Worker& worker : workers_) {
      if (!worker.thread.joinable()) continue;
      worker.loop.stop();
      worker.thread.join();
    }
  }

  void start(const std::function<std::unique_ptr<Handler>(Loop&)>& make_handler) {
    for (Worker& worker : workers_) {
      worker.handler = make_handler(worker.loop);
      worker.connections.emplace(worker.loop, *worker.handler, capacity_);
    }
    accept();
    for (Worker& worker : workers_) worker.thread = std::thread([&worker] { worker.loop.run(); });
  }

  void close() { stop_accepting_and(&Connections::close_all); }

  void stop_accepting_and(void (Connections::*then)()) {
    for (Worker& worker : workers_) {
      if (!worker.thread.joinable()) continue;
      run_on(worker.loop, [&] {
        boost::system::error_code ignored;
        if (&worker == &workers_[0]) std::ignore = acceptor_.close(ignored);
        ((*worker.connections).*then)();
      });
    }
  }

  [[nodiscard]] std::size_t connections() const { return capacity_.taken; }
  [[nodiscard]] const Tcp::endpoint& endpoint() const { return endpoint_; }

 private:
  void accept() {
    acceptor_.async_accept([this](const boost::system::error_code& error, Tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        pause_.expire_after(kAcceptPause);
        return;
      }
      Worker& worker = workers_[accepted_++ % workers_.size()];
      fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
      worker.loop.post([&worker, descriptor = socket.release()] { worker.connections->adopt(descriptor); });
      accept();
    });
  }

  Capacity capacity_;
  std::deque<Worker> workers_;
  Tcp::acceptor acceptor_;
  Timer pause_;
  Tcp::endpoint endpoint_;
  std::size_t accepted_ = 0;
};

Server::Server(const ServerOptions& options) : threads_(std::make_unique<Threads>(options)) {}

Server::~Server() = default;

void Server::start(const std::function<std::unique_ptr<Handler>(Loop&)>& make_handler) {
  threads_->start(make_handler);
}

void Server::drain() { threads_->stop_accepting_and(&Connections::drain); }
std::size_t Server::connections() const { return threads_->connections(); }
void Server::close() { threads_->close(); }

std::string Server::url() const {
  const Tcp::endpoint& endpoint = threads_->endpoint();
  const std::string host = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

bool Server::is_on_loopback() const { return threads_->endpoint().address().is_loopback(); }

}  // namespace tooltrace::net
