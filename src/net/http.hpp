// The side of the HTTP server that its users see.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/headers.hpp"

namespace tooltrace::net {

inline constexpr std::size_t kLargestRequestBody = std::size_t{64} << 20U;
inline constexpr std::size_t kLargestRequestHead = std::size_t{64} << 10U;
/// A body has this much spare capacity, so that it can be parsed where it lies.
inline constexpr std::size_t kBodyPadding = 64;

struct Request {
  std::string method;
  /// The path and the query.
  std::string target;
  Headers headers;
  std::string body;

  [[nodiscard]] std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
};

struct Response {
  int status = 200;
  Headers headers = {{"content-type", "application/json"}};
  std::string body;
};

/// The answer to one request. After `finish` or `abort` it must not be used again.
class Reply {
 public:
  class Listener {
   public:
    /// All that was written has left.
    virtual void on_drained() {}
    /// The client has gone. Later calls of the reply do nothing.
    virtual void on_client_closed() = 0;
    virtual ~Listener() = default;
  };

  virtual ~Reply() = default;

  /// The reply keeps `listener` alive until it is over.
  virtual void listen(std::shared_ptr<Listener> listener) = 0;
  /// The head leaves with the first `write` or with `finish`. Without `length` the body is chunked.
  virtual void start(int status, const Headers& headers, std::optional<std::size_t> length) = 0;
  virtual void write(std::string_view bytes) = 0;
  virtual void finish(std::string_view last_bytes) = 0;
  /// Sends what was written and closes without ending the body, so that the client sees a cut.
  virtual void abort() = 0;
  /// Bytes that the client has not yet taken.
  [[nodiscard]] virtual std::size_t backlog() const = 0;

  void send(const Response& response) {
    start(response.status, response.headers, response.body.size());
    finish(response.body);
  }
};

/// Serves the requests of one thread.
class Handler {
 public:
  virtual ~Handler() = default;

  /// Sees a request before its body is read, and may turn it away.
  virtual std::optional<Response> screen(const Request& /*head*/) { return std::nullopt; }
  /// Whether it is answered even when the limit on connections is reached.
  [[nodiscard]] virtual bool is_vital(const Request& /*head*/) const { return false; }
  /// Words an error that the server itself has found.
  virtual Response refuse(const Request& head, int status, std::string_view message) = 0;
  virtual void handle(Request request, std::shared_ptr<Reply> reply) = 0;
};

}  // namespace tooltrace::net
