#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/http.hpp"
#include "net/loop.hpp"

namespace tooltrace::net {

struct ServerOptions {
  /// HOST:PORT. Port 0 takes a free one.
  std::string listen = "127.0.0.1:0";
  /// 0 means one for each core.
  std::size_t threads = 0;
  std::chrono::seconds idle_timeout{660};
  /// Fewer, if the process may not open twice as many files.
  std::size_t most_connections = 10'000;
};

/// An HTTP/1.1 server with a loop and a handler for each thread.
class Server {
 public:
  /// Binds the address. Throws `Error` if it cannot.
  explicit Server(const ServerOptions& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  void start(const std::function<std::unique_ptr<Handler>(Loop&)>& make_handler);
  /// Takes no new connection, and closes each open one when it has no request under way.
  void drain();
  /// Connections that are not being closed.
  [[nodiscard]] std::size_t connections() const;
  /// Closes every connection, and returns once the handlers have been told. The loops go on until the server's end.
  void close();

  /// Such as `http://127.0.0.1:8787`.
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool is_on_loopback() const;

 private:
  class Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace tooltrace::net
