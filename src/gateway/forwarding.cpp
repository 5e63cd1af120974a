#include "gateway/forwarding.hpp"

#include <algorithm>
#include <array>

#include "support/text.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::array<std::string_view, 13> kHopHeaders = {
    "connection", "keep-alive", "proxy-connection",  "proxy-authorization", "proxy-authenticate", "te",  "trailer",
    "upgrade",    "expect",     "transfer-encoding", "content-length",      "accept-encoding",    "host"};

constexpr std::array<std::string_view, 4> kKeyHeaders = {"authorization", "x-api-key", "api-key", "x-goog-api-key"};

/// Beside `authorization`. Cookies, signatures and idempotency keys change from one request to the next.
bool names_caller(std::string_view name) {
  constexpr std::array<std::string_view, 7> kEndings = {
      "api-key", "apikey", "subscription-key", "auth-token", "access-token", "-authorization", "-auth"};
  return std::ranges::any_of(kEndings, [name](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace

void remove_hop_headers(Headers& headers) {
  const std::string listed = lower(header(headers, "connection"));
  const auto is_listed = [&listed](std::string_view name) {
    return contains(listed, name) &&
           std::ranges::any_of(split(listed, ','), [name](std::string_view part) { return trim(part) == name; });
  };
  std::erase_if(headers, [&](const Header& field) {
    return std::ranges::find(kHopHeaders, field.name) != kHopHeaders.end() || is_listed(field.name);
  });
}

bool is_event_stream(const Headers& headers) {
  return contains(lower(header(headers, "content-type")), "text/event-stream");
}

std::string_view credential_in(const Headers& headers) {
  for (const std::string_view name : kKeyHeaders) {
    const auto field = std::ranges::find(headers, name, &Header::name);
    if (field != headers.end() && !field->value.empty()) return trace::credential_of(*field);
  }
  return {};
}

std::string all_credentials_in(const Headers& headers) {
  std::string all(credential_in(headers));
  for (const Header& field : headers) {
    if (names_caller(field.name) && field.value != credential_in(headers)) all.append(" ").append(field.value);
  }
  return all;
}

void replace_credentials(Headers& headers, const std::string& key, bool is_messages_route) {
  std::erase_if(headers,
                [](const Header& field) { return std::ranges::find(kKeyHeaders, field.name) != kKeyHeaders.end(); });
  if (key.empty()) return;
  headers.push_back({"authorization", "Bearer " + key});
  if (is_messages_route) headers.push_back({"x-api-key", key});
}

}  // namespace tooltrace::gateway
