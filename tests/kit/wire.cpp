#include "kit/wire.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::kit {
namespace {

sockaddr_in loopback(int port) {
  return {
      .sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int connect_to(const std::string& url) {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback(std::stoi(url.substr(url.rfind(':') + 1)));
  if (descriptor >= 0) std::ignore = connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address);
  return descriptor;
}

}  // namespace

Peer::Peer(int descriptor) : descriptor_(descriptor) {
  const timeval patience{.tv_sec = 20};
  const int on = 1;
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Peer::Peer(const std::string& url) : Peer(connect_to(url)) {}

bool Peer::send(std::string_view bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool Peer::send_chunk(std::string_view bytes) const { return send(fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes)); }

bool Peer::fill() {
  std::array<char, 65536> bytes{};
  const ssize_t size = recv(descriptor_, bytes.data(), bytes.size(), 0);
  is_at_end_ = size == 0 || (size < 0 && errno != EAGAIN);
  if (size > 0) buffer_.append(bytes.data(), static_cast<std::size_t>(size));
  return size > 0;
}

std::string Peer::take(std::size_t size) {
  while (buffer_.size() < size && fill()) {
  }
  std::string bytes = buffer_.substr(0, size);
  buffer_.erase(0, size);
  return bytes;
}

std::string Peer::read_through(std::string_view marker) {
  while (!contains(buffer_, marker) && fill()) {
  }
  return take(contains(buffer_, marker) ? buffer_.find(marker) + marker.size() : buffer_.size());
}

HttpMessage Peer::read_message() {
  HttpMessage message{.head = read_through("\r\n\r\n")};
  if (!message.head.ends_with("\r\n\r\n")) return {};
  const std::size_t first_line = message.head.find('\r');
  message.head.replace(first_line, std::string::npos, lower(message.head.substr(first_line)));
  if (!contains(message.head, "transfer-encoding: chunked")) {
    const std::size_t field = message.head.find("content-length: ");
    const std::size_t size = field == std::string::npos ? 0 : std::stoul(message.head.substr(field + 16));
    message.body = take(size);
    message.whole = message.body.size() == size;
    return message;
  }
  for (std::string line; (line = read_through("\r\n")).ends_with("\r\n");) {
    const std::size_t size = std::stoul(line, nullptr, 16);
    message.body += take(size);
    message.whole = take(2) == "\r\n" && size == 0;
    if (size == 0) break;
  }
  return message;
}

bool Peer::sees_close() {
  while (fill()) {
  }
  return is_at_end_;
}

void Peer::close() {
  if (descriptor_ < 0) return;
  shutdown(descriptor_, SHUT_RDWR);
  ::close(std::exchange(descriptor_, -1));
}

std::string http_post(std::string_view path, std::string_view body, std::string_view more_headers) {
  return fmt::format(
      "POST {} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n{}content-length: {}\r\n\r\n{}", path,
      more_headers, body.size(), body);
}

std::string http_answer(std::string_view body, int status, std::string_view more_headers) {
  return fmt::format("HTTP/1.1 {} X\r\ncontent-type: application/json\r\n{}content-length: {}\r\n\r\n{}", status,
                     more_headers, body.size(), body);
}

HttpMessage ask(const std::string& url, std::string_view request) {
  Peer client(url);
  client.send(request);
  return client.read_message();
}

FakeServer::FakeServer(Respond respond)
    : respond_(std::move(respond)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = loopback(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (listener_ < 0 || bind(listener_, generic, size) != 0 || listen(listener_, SOMAXCONN) != 0)
    throw std::runtime_error("cannot listen");
  getsockname(listener_, generic, &size);
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] {
    for (int descriptor = 0; (descriptor = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const std::scoped_lock lock(mutex_);
      descriptors_.push_back(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
      threads_.emplace_back([this, descriptor] { serve(descriptor); });
    }
  });
}

FakeServer::FakeServer(std::string response)
    : FakeServer(
          [response = std::move(response)](Peer& peer, const HttpMessage& /*request*/) { peer.send(response); }) {}

FakeServer::~FakeServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int descriptor : descriptors_) Peer(descriptor).close();
  for (std::thread& thread : threads_) thread.join();
  ::close(listener_);
}

void FakeServer::serve(int descriptor) {
  Peer peer(descriptor);
  for (HttpMessage request; (request = peer.read_message()).whole;) {
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
    }
    respond_(peer, request);
  }
}

std::vector<HttpMessage> FakeServer::requests() {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

std::size_t FakeServer::connections() {
  const std::scoped_lock lock(mutex_);
  return descriptors_.size();
}

}  // namespace tooltrace::kit
