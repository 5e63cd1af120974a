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
#include "support/number.hpp"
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

/// An event stream names no character set, so mitmproxy reads its bytes as Latin-1, and browsers as Windows-1252. That
/// garbles DSML's bars. Text that was not read so does not give UTF-8 when it is turned back.
std::string as_sent(std::string text) {
  constexpr std::array<std::string_view, 32> kWindows = {"€", "",  "‚", "ƒ", "„", "…", "†", "‡", "ˆ", "‰", "Š",
                                                         "‹", "Œ", "",  "Ž", "",  "",  "‘", "’", "“", "”", "•",
                                                         "–", "—", "˜", "™", "š", "›", "œ", "",  "ž", "Ÿ"};
  std::string bytes;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = rest.substr(0, std::max<std::size_t>(1, character_size(rest)));
    rest.remove_prefix(character.size());
    const auto lead = static_cast<unsigned char>(character[0]);
    if (character.size() == 1) {
      bytes += character;
    } else if (lead <= 0xC3) {
      bytes += static_cast<char>(((lead & 3U) << 6U) | (static_cast<unsigned char>(character[1]) & 0x3FU));
    } else if (const auto* const found = std::ranges::find(kWindows, character); found != kWindows.end()) {
      bytes += static_cast<char>(0x80 + (found - kWindows.begin()));
    } else {
      return text;
    }
  }
  return is_utf8(bytes) ? bytes : text;
}

std::string body_of(Value content) {
  if (!content["encoding"].is("base64"))
    return contains(content["mimeType"].string(), "event-stream") ? as_sent(content["text"].string())
                                                                  : content["text"].string();
  std::optional<std::string> bytes = from_base64(content["text"].string());
  if (!bytes) throw Error("a body of the archive is marked base64, and is not");
  return std::move(*bytes);
}

trace::Exchange exchange_of(Value entry) {
  const Value request = entry["request"];
  const Value response = entry["response"];
  const double stated = parse_number<double>(response["status"].string_or_raw()).value_or(-2);
  if (!(stated >= -1) || stated > 999) throw Error("an entry of the archive has no HTTP status");
  const int status = std::max(0, static_cast<int>(stated));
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
