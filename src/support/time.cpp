#include "support/time.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "support/text.hpp"

namespace tooltrace {

std::string format_time(Time time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                     (time - whole).count());
}

std::optional<Time> parse_time(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Time time{std::chrono::seconds(timegm(&parts))};
  if (*rest == '.') {
    for (int unit = 100'000; is_digit(*++rest); unit /= 10) time += Micros((*rest - '0') * unit);
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return time - std::chrono::seconds(zone.tm_gmtoff);
}

}  // namespace tooltrace
