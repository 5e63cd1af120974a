// An upstream that answers at once with the bytes of a file, a whole HTTP response. It controls the framing exactly,
// which a real server's library would not allow. Each "@@@@@@@@" becomes a counter, so that no two answers are alike.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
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

struct Answer {
  /// It is for requests that have this near their start.
  std::string mark;
  std::string bytes;
  std::vector<std::size_t> counters;
};

bool receive_request(int socket, std::string& head) {
  std::array<char, 1U << 16U> buffer{};
  head.clear();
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

Answer load(const char* mark, const char* path) {
  std::ifstream file(path, std::ios::binary);
  Answer answer{mark, std::string(std::istreambuf_iterator<char>(file), {}), {}};
  const std::string_view text = answer.bytes;
  for (std::size_t at = text.find(kCounter); at != std::string::npos; at = text.find(kCounter, at + kCounter.size()))
    answer.counters.push_back(at);
  return answer;
}

void serve(int socket, std::vector<Answer> answers) {
  static std::atomic<unsigned> served = 10'000'000;
  for (std::string start; receive_request(socket, start);) {
    const auto answer =
        std::ranges::find_if(answers, [&](const Answer& each) { return start.find(each.mark) != std::string::npos; });
    if (answer == answers.end()) break;
    const std::string number = std::to_string(++served);
    for (const std::size_t at : answer->counters) answer->bytes.replace(at, kCounter.size(), number);
    if (send(socket, answer->bytes.data(), answer->bytes.size(), MSG_NOSIGNAL) < 0) break;
  }
  close(socket);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Answer> answers;
  for (int index = 1; index + 1 < argc; index += 2) answers.push_back(load(argv[index], argv[index + 1]));
  if (answers.empty()) {
    std::cerr << "usage: bench_upstream MARK RESPONSE_FILE...\n";
    return 2;
  }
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
    std::thread(serve, socket, answers).detach();
  }
  return 1;
}
