#include "import/har.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "import/shape.hpp"
#include "protocol/wire.hpp"
#include "support/crypto.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

using json::Value;

Headers headers_of(Value list) {
  Headers headers;
  for (const Value field : list.items()) {
    // HTTP/2's pseudo-headers repeat the URL, with any key that is in it.
    if (!field["name"].string().starts_with(':'))
      headers.push_back({lower(field["name"].string()), field["value"].string()});
  }
  return headers;
}

std::string body_of(Value content) {
  if (!content["encoding"].is("base64")) return content["text"].string();
  std::optional<std::string> bytes = from_base64(content["text"].string());
  if (!bytes) throw Error("a body of the archive is marked base64, and is not");
  return std::move(*bytes);
}

trace::Exchange exchange_of(Value entry) {
  const Value request = entry["request"];
  const Value response = entry["response"];
  const auto status = static_cast<int>(std::clamp<std::int64_t>(response["status"].integer().value_or(0), 0, 999));
  trace::Exchange exchange = answer_part(body_of(response["content"]), status);
  exchange.url = request["url"].string();
  exchange.request = body_of(request["postData"]);
  exchange.request_headers = headers_of(request["headers"]);
  exchange.response_headers = headers_of(response["headers"]);
  exchange.started = parse_time(entry["startedDateTime"].string());
  exchange.error = response["_error"].string();
  // Browsers leave out the body of a stream, and mitmproxy one that it passed on as it came.
  exchange.lacks = {.request = exchange.request.empty(), .answer = exchange.answer.empty() && exchange.was_accepted()};
  if (status == 0 || exchange.lacks.answer) exchange.status.reset();
  if (contains(exchange.error, "ABORTED") || contains(exchange.error, "Client disconnected"))
    exchange.ended = trace::Ended::client_closed;
  return exchange;
}

}  // namespace

void read_har(Value archive, const std::function<void(trace::Exchange)>& on_exchange) {
  std::vector<std::pair<std::optional<Time>, Value>> entries;
  for (const Value entry : archive["log"]["entries"].items()) {
    if (entry["request"]["method"].is("POST") && protocol::protocol_of(entry["request"]["url"].string()))
      entries.emplace_back(parse_time(entry["startedDateTime"].string()), entry);
  }
  if (entries.empty()) throw Error("the archive has no POST to /chat/completions, /messages or /responses");
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [started, entry] : entries) on_exchange(exchange_of(entry));
}

}  // namespace tooltrace::import
