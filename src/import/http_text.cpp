#include "import/http_text.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "import/curl.hpp"
#include "import/shape.hpp"
#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::import {
namespace {

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

const LazyRE2 kRequestLine = {R"(^(POST|GET|PUT|HEAD|OPTIONS|CONNECT|DELETE) (\S+)(?: HTTP/[\d.]+)? *$)"};
const LazyRE2 kStatusLine = {R"(^HTTP/[\d.]+ (\d{3})\b)"};

Headers take_headers(std::string_view& text) {
  static const LazyRE2 kField = {R"(([\w-]+): ?(.*?)\s*)"};
  Headers headers;
  for (std::string name, value;
       !starts_stream(text) && RE2::FullMatch(piece_of(first_line(text)), *kField, &name, &value); take_line(text))
    headers.push_back({lower(name), value});
  while (!text.empty() && is_blank(first_line(text))) take_line(text);
  return headers;
}

/// Unset unless `text` starts with a chunk's size: tools often print the header and take the framing off.
std::optional<std::string> take_chunks(std::string_view& text) {
  std::optional<std::string> body;
  for (std::size_t size = 1; size > 0;) {
    const std::string_view line = trim(first_line(text));
    if (line.empty() || std::from_chars(line.begin(), line.end(), size, 16).ptr != line.end()) break;
    take_line(text);
    if (!body) body.emplace();
    *body += text.substr(0, size);
    text.remove_prefix(std::min(size, text.size()));
    take_line(text);
  }
  return body;
}

/// A stated length no longer holds once a file has been edited or its line ends changed, so the content says where it
/// ends.
std::string take_body(std::string_view& text, const Headers& headers) {
  if (contains(lower(header(headers, "transfer-encoding")), "chunked")) {
    if (std::optional<std::string> body = take_chunks(text)) return std::move(*body);
  }
  if (starts_stream(text)) return take_stream(text);
  json::Document document;
  std::size_t size = document.parse_first(text).is_object() ? span_of(document.root().raw(), text).end : 0;
  if (size == 0) {
    std::string_view rest = text;
    while (!rest.empty() && !starts_http_message(rest) && !starts_curl_command(rest)) take_line(rest);
    size = text.size() - rest.size();
  }
  const std::string_view body = text.substr(0, size);
  text.remove_prefix(size);
  return std::string(trim(body));
}

bool ends_stream(std::string_view data) {
  static const LazyRE2 kLast = {
      R"re(^\[DONE\]|^\{\s*"type"\s*:\s*"(message_stop|response\.(completed|incomplete|failed))")re"};
  return RE2::PartialMatch(piece_of(data), *kLast);
}

}  // namespace

bool starts_http_message(std::string_view text) {
  constexpr std::size_t kLongestStartLine = 4096;
  const re2::StringPiece line = piece_of(first_line(text.substr(0, kLongestStartLine)));
  return RE2::PartialMatch(line, *kStatusLine) || RE2::PartialMatch(line, *kRequestLine);
}

std::optional<trace::Exchange> take_http_message(std::string_view& text) {
  const re2::StringPiece line = piece_of(take_line(text));
  Headers headers = take_headers(text);
  std::string body = take_body(text, headers);
  if (int status = 0; RE2::PartialMatch(line, *kStatusLine, &status)) {
    // A proxy's "200 Connection established" has no body either.
    if (status < 300 && body.empty()) return std::nullopt;
    trace::Exchange exchange = answer_part(std::move(body), status);
    exchange.response_headers = std::move(headers);
    return exchange;
  }
  trace::Exchange exchange = request_part(std::move(body));
  RE2::PartialMatch(line, *kRequestLine, &exchange.method, &exchange.url);
  if (exchange.method == "CONNECT") return std::nullopt;
  if (const std::string_view host = header(headers, "host"); exchange.url.starts_with('/') && !host.empty())
    exchange.url.insert(0, fmt::format("{}://{}", contains(host, ":") ? "http" : "https", host));
  exchange.request_headers = std::move(headers);
  return exchange;
}

bool starts_curl_transcript(std::string_view text) {
  constexpr std::size_t kBytesLookedAt = 32'768;
  static const LazyRE2 kStart = {R"(^(?:[*<>] |\s*% Total|Note: ))"};
  static const LazyRE2 kHead = {R"((?m)(?:^|\s)(?:> (?:POST|GET) \S+ HTTP|< HTTP/))"};
  const re2::StringPiece start = piece_of(text.substr(0, kBytesLookedAt));
  return RE2::PartialMatch(start, *kStart) && RE2::PartialMatch(start, *kHead);
}

std::string without_curl_remarks(std::string_view text) {
  static const LazyRE2 kMeter = {R"(\r? *\d+ +\S+ +\d+ +\S+ +\d+ +\S+ +\S+ +\S+(?: +[-:\d]{7,8}){3} +\d+\.?\d*[kMG]?)"};
  static const LazyRE2 kRemark = {R"(^(?:\* |\*$|[{}] \[\d+ bytes data\]|\s*% Total|\s+Dload |Note: |curl: \())"};
  static const LazyRE2 kLastRemark = {R"(\* (?:Connection #\d|Closing connection|shutting down connection).*)"};
  std::string plain;
  while (!text.empty()) {
    std::string line(take_line(text));
    RE2::GlobalReplace(&line, *kMeter, "");
    if (RE2::PartialMatch(line, *kRemark)) continue;
    RE2::Replace(&line, *kLastRemark, "");
    const bool is_marked = line == ">" || line == "<" || line.starts_with("> ") || line.starts_with("< ");
    plain.append(is_marked ? trim(std::string_view(line).substr(1)) : line) += '\n';
  }
  return plain;
}

bool starts_stream(std::string_view text) {
  return text.starts_with("data:") || text.starts_with("event:") || text.starts_with(": ");
}

std::string take_stream(std::string_view& text) {
  std::string stream;
  while (!text.empty()) {
    const std::string_view line = trim(first_line(text));
    const bool is_field = starts_stream(line) || line.starts_with("id:") || line.starts_with("retry:") || line == ":";
    if (!line.empty() && !is_field) break;
    if (!line.starts_with("data:")) {
      if (line.starts_with("event:")) stream.append(line) += '\n';
      take_line(text);
      continue;
    }
    // Someone may have pretty-printed the event.
    text.remove_prefix(span_of(line, text).begin + std::string_view("data:").size());
    json::Document document;
    std::string data(document.parse_first(text).is_object() ? document.root().raw() : trim(first_line(text)));
    if (document.root().is_object()) text.remove_prefix(span_of(document.root().raw(), text).end);
    take_line(text);
    std::ranges::replace(data, '\n', ' ');
    stream.append("data: ").append(data).append("\n\n");
    if (ends_stream(data) && !trim(text).starts_with("data: [DONE]")) break;
  }
  return stream;
}

}  // namespace tooltrace::import
