#include "gateway/log.hpp"

#include <fmt/chrono.h>

#include "support/text.hpp"

namespace tooltrace::gateway {

void Log::add(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  if (const std::time_t second = std::time(nullptr); second != second_) {
    second_ = second;
    clock_ = fmt::format("{:%H:%M:%S} ", fmt::localtime(second));
  }
  lines_.append(clock_).append(visible(line)) += '\n';
}

void Log::say(std::string_view line) {
  add(line);
  flush();
  const std::scoped_lock lock(mutex_);
  if (trouble_sink_) trouble_sink_(visible(line));
}

void Log::flush() {
  const std::scoped_lock lock(mutex_);
  if (sink_ && !lines_.empty()) sink_(lines_);
  lines_.clear();
}

std::string describe(const Record& record) {
  constexpr std::size_t kLongestPart = 160;
  const trace::Exchange& exchange = record.exchange;
  const std::string_view url = exchange.url;
  const std::string_view target = url.substr(std::min(url.find('/', url.find("//") + 2), url.size()));
  const auto duration = std::chrono::duration_cast<std::chrono::milliseconds>(exchange.duration.value_or(Micros(0)));
  std::string line = fmt::format("{} {} {} {} ms", exchange.method, abridge(target, kLongestPart),
                                 exchange.status ? std::to_string(*exchange.status) : "no answer", duration.count());
  if (exchange.ended != trace::Ended::complete) line.append(", ").append(name_of(exchange.ended));
  if (!exchange.error.empty()) line.append(": ").append(exchange.error);
  if (!record.reading) return line;
  std::string calls;
  for (const Call& call : record.reading->received().message.calls)
    calls.append(calls.empty() ? ", calls " : " ").append(call.name);
  return line += abridge(calls, kLongestPart);
}

std::string describe(const diagnosis::Finding& finding) {
  return fmt::format("conversation {}: {} at {} [{}] {}", finding.conversation, finding.severity(), finding.place(),
                     describe(finding.code).code, finding.summary);
}

}  // namespace tooltrace::gateway
