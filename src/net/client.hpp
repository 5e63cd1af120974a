// The HTTP client: libcurl's multi interface on a loop. It pools connections, verifies TLS, follows the proxy
// variables, decodes compressed answers, and never sends a request twice.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/loop.hpp"
#include "support/headers.hpp"

namespace tooltrace::net {

struct ClientOptions {
  /// Empty for `SSL_CERT_FILE`, or else the system's store.
  std::string ca_file;
  /// For a server on loopback, which no proxy can reach.
  bool bypass_proxy = false;
  std::chrono::seconds idle_timeout{660};
};

struct Outgoing {
  std::string_view method = "GET";
  std::string_view url;
  const Headers& headers;
  /// It must outlive the transfer.
  std::string_view body;
};

/// An answer as far as it has come.
struct Incoming {
  enum class State : std::uint8_t { open, complete, failed, timed_out };

  State state = State::open;
  /// Set once the head is whole.
  std::optional<int> status;
  Headers headers;
  /// Decoded. New bytes are appended, and the receiver may take bytes away.
  std::string body;
  std::string error;
};

class Channel;

/// One request on its way. Destroying it cancels the request.
class Transfer {
 public:
  Transfer() = default;
  explicit Transfer(Channel* channel) : channel_(channel) {}

  explicit operator bool() const { return channel_ != nullptr; }
  /// While it is paused nothing is read, and the idle timeout stands still.
  void set_paused(bool paused);

 private:
  struct Release {
    void operator()(Channel* channel) const;
  };
  std::unique_ptr<Channel, Release> channel_;
};

class Pool;

/// For one server: any of its connections may take any request.
class Client {
 public:
  Client(Loop& loop, ClientOptions options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// Fills `incoming`, and calls `on_progress` once for all that one read brought, never from within this call. The
  /// callback may destroy the transfer.
  Transfer send(const Outgoing& request, Incoming& incoming, std::function<void()> on_progress);

 private:
  std::unique_ptr<Pool> pool_;
};

/// Sends one request and waits for the whole answer.
Incoming fetch(const Outgoing& request, const ClientOptions& options = {});

}  // namespace tooltrace::net
