// An upstream that answers at once with the bytes of one file, a whole HTTP response. It controls the framing exactly,
// which a real server's library would not allow. Each "@@@@@@@@" becomes a counter, so that no two answers are alike.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::string_view kCounter = "@@@@@@@@";

bool receive_request(int socket) {
  std::array<char, 1U << 16U> buffer{};
  std::string head;
  std::size_t head_end = std::string::npos;
  while ((head_end = head.find("\r\n\r\n")) == std::string::npos) {
    const ssize_t size = recv(socket, buffer.data(), 4096, 0);
    if (size <= 0) return false;
    head.append(buffer.data(), static_cast<std::size_t>(size));
  }
  const std::size_t field = head.find("ength: ");
  ssize_t left = field < head_end ? std::stol(head.substr(field + 7, 20)) : 0;
  left -= static_cast<ssize_t>(head.size() - head_end - 4);
  while (left > 0) {
    const ssize_t size = recv(socket, buffer.data(), buffer.size(), 0);
    if (size <= 0) return false;
    left -= size;
  }
  return true;
}

void serve(int socket, std::string answer) {
  static std::atomic<unsigned> answers = 10'000'000;
  std::vector<std::size_t> counters;
  for (std::size_t at = answer.find(kCounter); at != std::string::npos; at = answer.find(kCounter, at + 1))
    counters.push_back(at);
  while (receive_request(socket)) {
    const std::string number = std::to_string(++answers);
    for (const std::size_t at : counters) answer.replace(at, kCounter.size(), number);
    if (send(socket, answer.data(), answer.size(), MSG_NOSIGNAL) < 0) break;
  }
  close(socket);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bench_upstream RESPONSE_FILE\n";
    return 2;
  }
  std::ifstream file(argv[1], std::ios::binary);
  const std::string answer(std::istreambuf_iterator<char>(file), {});
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (listener < 0 || bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0) return 1;
  getsockname(listener, generic, &size);
  std::cout << ntohs(address.sin_port) << '\n' << std::flush;
  for (int socket = 0; (socket = accept(listener, nullptr, nullptr)) >= 0;) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::thread(serve, socket, answer).detach();
  }
  return 1;
}
