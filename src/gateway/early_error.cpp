#include "gateway/early_error.hpp"

#include <algorithm>
#include <utility>

#include "gateway/forwarding.hpp"
#include "net/http.hpp"
#include "protocol/answer_reader.hpp"
#include "protocol/sse.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::gateway {
namespace {

/// An error may repeat the request, and so may the first events of Responses.
constexpr std::size_t kLargestHeldError = net::kLargestRequestBody;
constexpr std::size_t kLargestHeldStart = std::size_t{256} << 10U;

bool is_before_output(json::Value event) {
  const json::Value type = event["type"];
  if (type.exists())
    return type.is("message_start") || type.is("ping") || type.is("response.created") ||
           type.is("response.in_progress");
  const json::Value choice = event["choices"].at(0);
  // With --native, the events are those of a plain completion.
  return !choice["finish_reason"].is_filled() && !choice["text"].is_filled() &&
         std::ranges::none_of(choice["delta"].members(),
                              [](json::Member member) { return !member.key.is("role") && member.value.is_filled(); });
}

/// Behind a 200, the error's own code tells its kind.
std::optional<repair::ServerError> error_behind_200(json::Value body) {
  std::optional<std::string> message = protocol::error_in(body);
  if (!message) return std::nullopt;
  const std::int64_t code = (body["error"].is_object() ? body["error"] : body)["code"].integer().value_or(0);
  return repair::ServerError(code >= 400 && code < 600 ? static_cast<int>(code) : 200, std::move(*message));
}

AnswerStart read_stream_start(std::string_view stream, bool is_open) {
  protocol::SseSplitter splitter;
  json::Document document;
  while (const std::optional<protocol::SseEvent> event = splitter.next(stream, !is_open)) {
    if (!event->data) continue;
    const json::Value data = document.parse(*event->data);
    if (auto error = error_behind_200(data["response"].is_object() ? data["response"] : data))
      return {.error = std::move(error)};
    if (auto error = error_behind_200(data["choices"].at(0))) return {.error = std::move(error)};
    if (!data.is_object() || !is_before_output(data)) return {};
  }
  return {.is_undecided = is_open};
}

}  // namespace

AnswerStart read_answer_start(Protocol protocol, const net::Incoming& answer) {
  const bool is_open = answer.state == net::Incoming::State::open;
  const int status = answer.status.value_or(0);
  if (status >= 400) {
    if (is_open) return {.is_undecided = answer.body.size() < kLargestHeldError};
    return {.error = repair::ServerError(status, protocol::read_whole(protocol, answer.body, true).error.value_or(""))};
  }
  if (answer.body.size() > kLargestHeldStart) return {};
  // Some servers label a plain JSON error as a stream.
  if (is_event_stream(answer.headers) && !answer.body.starts_with('{')) return read_stream_start(answer.body, is_open);
  if (is_open) return {.is_undecided = true};
  if (!contains(answer.body, "\"error\"") || protocol::read_whole(protocol, answer.body).has_output()) return {};
  const json::Document document(answer.body);
  return {.error = error_behind_200(document.root())};
}

}  // namespace tooltrace::gateway
