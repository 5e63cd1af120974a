#include "net/keep_alive.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include "support/text.hpp"

namespace tooltrace::net {
namespace {

using std::chrono::seconds;

/// gunicorn's. uvicorn's, and so vLLM's and SGLang's, is 5 s. None of them announces it.
constexpr seconds kShortestUsualLimit{2};
/// That of the load balancers before hosted APIs, where a new connection also costs a TLS handshake.
constexpr seconds kLoadBalancerLimit{60};
/// A router on the way may forget a connection, whatever the server announces.
constexpr seconds kLongestLimit{240};

std::optional<seconds> announced_limit(const Headers& answer) {
  constexpr std::string_view kParameter = "timeout=";
  const std::string value = lower(header(answer, "keep-alive"));
  const std::size_t at = value.find(kParameter);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view digits = std::string_view(value).substr(at + kParameter.size());
  unsigned limit = 0;
  if (std::from_chars(digits.begin(), digits.end(), limit).ec != std::errc()) return std::nullopt;
  return std::min(seconds(limit), kLongestLimit);
}

bool is_application_server(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames = {"uvicorn", "gunicorn", "hypercorn", "llama.cpp"};
  return std::ranges::any_of(kNames, [name](std::string_view each) { return name.starts_with(each); });
}

}  // namespace

std::chrono::milliseconds reuse_period(const Headers& answer, bool uses_tls) {
  const std::string_view server = header(answer, "server");
  // It closes the connection after a stream, having said keep-alive.
  if (server == "llama.cpp" && header(answer, "content-length").empty()) return {};
  const seconds assumed = uses_tls && !is_application_server(server) ? kLoadBalancerLimit : kShortestUsualLimit;
  // The other half is for the round trip: the server's clock starts before ours, and runs until the request arrives.
  return std::chrono::milliseconds(announced_limit(answer).value_or(assumed)) / 2;
}

}  // namespace tooltrace::net
