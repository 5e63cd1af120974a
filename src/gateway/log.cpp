#include "gateway/log.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::size_t kLongestPart = 160;
constexpr std::size_t kMostTroublesInSecond = 10;

}  // namespace

void Log::add_line(std::string_view level, std::string_view message, json::Object fields) {
  const std::scoped_lock lock(mutex_);
  if (is_json_) {
    lines_.append(fields.add("time", format_time(now())).add("level", level).add("message", visible(message)).text()) +=
        '\n';
    return;
  }
  if (const std::time_t second = std::time(nullptr); second != second_) {
    second_ = second;
    clock_ = fmt::format("{:%H:%M:%S} ", fmt::localtime(second));
  }
  lines_.append(clock_).append(visible(message)) += '\n';
}

void Log::add(const trace::Exchange& exchange, const Receipt& receipt, std::span<const std::string> calls) {
  if (!sink_) return;
  const std::string_view url = exchange.url;
  const std::string target = abridge(url.substr(std::min(url.find('/', url.find("//") + 2), url.size())), kLongestPart);
  const auto duration = std::chrono::duration_cast<std::chrono::milliseconds>(exchange.duration.value_or(Micros(0)));
  std::string line = receipt.conversation ? fmt::format("conversation {}: ", *receipt.conversation) : "";
  line += fmt::format("{} {} {} {} ms", exchange.method, target,
                      exchange.status ? std::to_string(*exchange.status) : "no answer", duration.count());
  if (exchange.ended != trace::Ended::complete) line.append(", ").append(name_of(exchange.ended));
  if (!exchange.error.empty()) line.append(": ").append(exchange.error);
  if (!calls.empty()) line += abridge(fmt::format(", calls {}", fmt::join(calls, " ")), kLongestPart);

  json::Object fields;
  if (is_json_) {
    fields.add("event", "exchange")
        .add("method", exchange.method)
        .add("path", visible(target))
        .add("ended", name_of(exchange.ended));
    if (receipt.conversation) fields.add("conversation", *receipt.conversation);
    if (exchange.status) fields.add("status", *exchange.status);
    fields.add("duration_ms", duration.count()).add("calls", calls.size());
  }
  add_line("info", line, std::move(fields));
}

void Log::add(const diagnosis::Finding& finding) {
  const std::string_view code = describe(finding.code).code;
  json::Object fields;
  if (is_json_)
    fields.add("event", "finding")
        .add("conversation", finding.conversation)
        .add("code", code)
        .add("boundary", finding.place());
  add_line(finding.is_error ? "error" : "warning",
           fmt::format("conversation {}: {} at {} [{}] {}", finding.conversation, finding.severity(), finding.place(),
                       code, finding.summary),
           std::move(fields));
}

void Log::tell(std::string_view news) {
  add_line("info", news);
  flush();
}

void Log::say(std::string_view trouble) {
  {
    const std::scoped_lock lock(mutex_);
    if (const std::time_t second = std::time(nullptr); std::exchange(troubled_second_, second) != second)
      troubles_.clear();
    if (troubles_.size() == kMostTroublesInSecond || !troubles_.insert(hash(trouble)).second) return;
    if (trouble_sink_) trouble_sink_(visible(trouble));
  }
  add_line("error", trouble);
  flush();
}

void Log::flush() {
  const std::scoped_lock lock(mutex_);
  if (sink_ && !lines_.empty()) sink_(lines_);
  lines_.clear();
}

}  // namespace tooltrace::gateway
