// Blocking sockets on loopback, for tests that must control each byte and when it is sent.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace tooltrace::kit {

struct HttpMessage {
  /// In lower case, but for the first line.
  std::string head;
  /// Without chunk framing.
  std::string body;
  /// The body came to its proper end.
  bool whole = false;

  [[nodiscard]] int status() const { return head.size() > 12 ? std::stoi(head.substr(9, 3)) : 0; }
};

/// Every read gives up after twenty seconds, so that a fault fails a test instead of hanging it.
class Peer {
 public:
  explicit Peer(int descriptor);
  /// `url` is such as `http://127.0.0.1:8787`.
  explicit Peer(const std::string& url);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { close(); }

  // NOLINTBEGIN(modernize-use-nodiscard): most tests see a failed write by what does not come back.
  bool send(std::string_view bytes) const;
  bool send_chunk(std::string_view bytes) const;
  // NOLINTEND(modernize-use-nodiscard)
  /// Reads through `marker`. Gives less if the connection ends first.
  std::string read_through(std::string_view marker);
  HttpMessage read_message();
  /// Waits for the other side to close, and says whether it did.
  bool sees_close();
  void close();
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  bool fill();
  std::string take(std::size_t size);

  int descriptor_;
  bool is_at_end_ = false;
  std::string buffer_;
};

std::string http_post(std::string_view path, std::string_view body, std::string_view more_headers = "");
std::string http_answer(std::string_view body, int status = 200, std::string_view more_headers = "");
inline constexpr std::string_view kStreamHead =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
inline constexpr std::string_view kLastChunk = "0\r\n\r\n";

/// Sends one request on a connection of its own.
HttpMessage ask(const std::string& url, std::string_view request);

/// A server that hands each request to `respond`, on a thread for each connection.
class FakeServer {
 public:
  using Respond = std::function<void(Peer&, const HttpMessage&)>;

  explicit FakeServer(Respond respond);
  /// Answers every request with these bytes.
  explicit FakeServer(std::string response);
  FakeServer(const FakeServer&) = delete;
  FakeServer& operator=(const FakeServer&) = delete;
  ~FakeServer();

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  std::vector<HttpMessage> requests();
  std::size_t connections();

 private:
  void serve(int descriptor);

  Respond respond_;
  int listener_;
  int port_ = 0;
  std::mutex mutex_;
  std::vector<HttpMessage> requests_;
  std::vector<int> descriptors_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace tooltrace::kit
