#include "diagnosis/runtime.hpp"

#include <fmt/core.h>

#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using trace::Ended;

std::string where_it_stopped(const Message& message) {
  if (!message.calls.empty()) return "in or after the call of " + named(message.calls.back().name);
  if (!message.text.empty()) return "in the content";
  return message.reasoning.text.empty() ? "before any output" : "in the reasoning";
}

Finding with_last_words(Finding finding, const Scene& scene) {
  constexpr std::size_t kEndRadius = 160;
  const Message& message = scene.answer.message;
  std::string_view last = message.text.empty() ? message.reasoning.text : message.text;
  if (!message.calls.empty()) last = message.calls.back().arguments;
  if (last.empty()) last = trim(scene.exchange.answer);
  finding.show("ends with", around(last, last.size(), kEndRadius));
  if (!scene.exchange.error.empty()) finding.show("cause", scene.exchange.error);
  return finding;
}

Finding no_answer(const trace::Exchange& exchange) {
  Finding finding = error(
      Code::no_answer, Boundary::runtime,
      exchange.ended == Ended::timeout ? "The server stayed silent until the timeout." : "The request got no answer.");
  if (exchange.lacks.request && !exchange.error.empty()) {
    finding.summary = "The server failed before it could answer.";
  } else {
    finding.show("url", exchange.url);
  }
  if (!exchange.error.empty()) finding.show("cause", exchange.error);
  if (contains(exchange.error, "wrong version number")) {
    finding.own_next = "That port does not speak TLS. Try http:// in the URL.";
  } else if (!exchange.lacks.request &&
             (contains(exchange.error, "Connection refused") || contains(exchange.error, "resolve host"))) {
    finding.own_next = "Nothing answers at that address. Check the URL, and that the server has started.";
  }
  return finding;
}

}  // namespace

std::optional<Finding> check_pace(const trace::Exchange& exchange) {
  constexpr std::chrono::seconds kStall{30};
  if (exchange.duration.value_or(kStall) < kStall || exchange.ended == Ended::timeout) return std::nullopt;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < exchange.arrivals.size(); ++index) {
    const trace::Arrival& arrival = exchange.arrivals[index];
    bytes += arrival.bytes;
    const Micros next = index + 1 < exchange.arrivals.size() ? exchange.arrivals[index + 1].after
                                                             : exchange.duration.value_or(Micros(0));
    const auto silence = std::chrono::duration_cast<std::chrono::seconds>(next - arrival.after);
    if (silence < kStall) continue;
    const std::string_view before = std::string_view(exchange.answer).substr(0, bytes);
    return warning(Code::stream_stalled, Boundary::runtime,
                   fmt::format("The stream was silent for {} s after byte {}.", silence.count(), bytes))
        .show("before it", around(before, before.size(), 160));
  }
  return std::nullopt;
}

std::optional<Finding> check_delivery(const Scene& scene) {
  const trace::Exchange& exchange = scene.exchange;
  const Answer& answer = scene.answer;
  if (answer.is_complete()) {
    if (answer.garbled_event.empty()) return std::nullopt;
    return warning(Code::answer_unreadable, Boundary::runtime, "The stream holds an event that is not JSON.")
        .show("event", answer.garbled_event);
  }
  const std::string place = where_it_stopped(answer.message);
  if (answer.error) {
    return error(Code::server_error, Boundary::runtime, fmt::format("The server failed {}.", place))
        .show("server", *answer.error);
  }
  if (answer.finish == Finish::aborted) {
    return error(Code::server_error, Boundary::runtime, fmt::format("The server gave up {}.", place))
        .show("finish reason", answer.finish_reason);
  }
  if (exchange.ended == Ended::client_closed) {
    return warning(Code::client_closed, Boundary::harness, fmt::format("The client left {}.", place))
        .show("ended", name_of(exchange.ended));
  }
  if (!exchange.status) return no_answer(exchange);
  const bool broke_off = exchange.ended == Ended::upstream_closed || exchange.ended == Ended::timeout;
  if (answer.streamed || broke_off) {
    const std::string_view how = exchange.ended == Ended::timeout ? "stalls" : "stops";
    return with_last_words(error(Code::stream_cut, Boundary::runtime,
                                 fmt::format("The answer {} {}, with no finish reason or closing event.", how, place)),
                           scene);
  }
  return error(Code::answer_unreadable, Boundary::runtime,
               fmt::format("The body of the {} is not a {} answer.", *exchange.status,
                           protocol::wire_of(scene.request.protocol).name))
      .show("body", trim(exchange.answer));
}

}  // namespace tooltrace::diagnosis
