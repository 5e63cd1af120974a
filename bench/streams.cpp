// Both ends of many slow streams in one thread: the model, which stamps each event with the time, and the clients,
// which see how late it comes. It prints its port, reads "PROXY_PORT STREAMS EVENTS_A_SECOND SECONDS", and prints the
// delays in microseconds while all the streams are still open. It ends when its input does.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kStamp = R"("content":"@)";

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

void send_all(int socket, std::string_view bytes) {
  require(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes), "a stream was closed");
}

std::int64_t nanoseconds() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

int without_delay(int socket) {
  const int on = 1;
  require(socket >= 0 && setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "no socket");
  return socket;
}

class Streams {
 public:
  Streams() {
    socklen_t size = sizeof address_;
    require(bind(listener_, generic(), size) == 0 && listen(listener_, SOMAXCONN) == 0, "cannot listen");
    getsockname(listener_, generic(), &size);
  }

  [[nodiscard]] int port() const { return ntohs(address_.sin_port); }

  void open(int proxy_port, int number) {
    const std::string body = R"({"model":"m","stream":true,"messages":[{"role":"user","content":")" +
                             std::to_string(number) + std::string(900, 'x') + R"("}]})";
    const int client = without_delay(socket(AF_INET, SOCK_STREAM, 0));
    address_.sin_port = htons(static_cast<std::uint16_t>(proxy_port));
    require(connect(client, generic(), sizeof address_) == 0, "cannot connect");
    send_all(client, "POST /v1/chat/completions HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: " +
                         std::to_string(body.size()) + "\r\n\r\n" + body);
    const int model = without_delay(accept(listener_, nullptr, nullptr));
    require(recv(model, buffer_.data(), buffer_.size(), 0) > 0, "no request came");
    send_all(model, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n");
    models_.push_back(model);
    epoll_event readable{.events = EPOLLIN, .data = {.fd = client}};
    epoll_ctl(poller_, EPOLL_CTL_ADD, client, &readable);
  }

  /// The streams take turns, so their events are spread evenly.
  std::vector<std::int64_t> run(double rate, double seconds) {
    const double per_second = rate * static_cast<double>(models_.size());
    const auto total = static_cast<std::size_t>(per_second * seconds);
    const Clock::time_point start = Clock::now();
    for (std::size_t sent = 0; delays_.size() < total; receive()) {
      const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
      require(elapsed < (2 * seconds) + 10, "events were lost");
      const std::size_t due = std::min({total, static_cast<std::size_t>(elapsed * per_second), sent + 32});
      for (; sent < due; ++sent) send_event(models_[sent % models_.size()]);
    }
    std::ranges::sort(delays_);
    return std::exchange(delays_, {});
  }

 private:
  sockaddr* generic() { return reinterpret_cast<sockaddr*>(&address_); }

  static void send_event(int model) {
    std::string event =
        R"(data: {"id":"0f3c9b1e","object":"chat.completion.chunk","created":1790000000,"model":"deepseek-v4-pro","choices":[{"index":0,"delta":{)";
    event.append(kStamp).append(std::to_string(nanoseconds())).append(R"("},"finish_reason":null}]})");
    event.resize(0xC8 - 2, ' ');
    send_all(model, "c8\r\n" + event + "\n\n\r\n");
  }

  void receive() {
    std::array<epoll_event, 64> ready{};
    const int count = epoll_wait(poller_, ready.data(), ready.size(), 1);
    for (int index = 0; index < count; ++index) {
      const ssize_t size = recv(ready.at(static_cast<std::size_t>(index)).data.fd, buffer_.data(), buffer_.size(), 0);
      require(size > 0, "a stream was cut");
      const std::string_view bytes(buffer_.data(), static_cast<std::size_t>(size));
      for (std::size_t at = bytes.find(kStamp); at != std::string_view::npos; at = bytes.find(kStamp, at + 1))
        delays_.push_back((nanoseconds() - std::stoll(std::string(bytes.substr(at + kStamp.size(), 20)))) / 1000);
    }
  }

  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int poller_ = epoll_create1(0);
  std::vector<int> models_;
  std::vector<std::int64_t> delays_;
  std::array<char, 1U << 16U> buffer_{};
};

}  // namespace

int main() try {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);

  Streams streams;
  std::cout << streams.port() << '\n' << std::flush;
  int port = 0;
  int count = 0;
  double rate = 0;
  double seconds = 0;
  std::cin >> port >> count >> rate >> seconds;
  for (int number = 0; number < count; ++number) streams.open(port, number);
  streams.run(rate, 1);  // Either proxy gets a second to warm up.
  const std::vector<std::int64_t> delays = streams.run(rate, seconds);
  std::cout << delays.at(delays.size() / 2) << ' ' << delays.at(delays.size() * 99 / 100) << '\n' << std::flush;
  std::cin >> port;
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
