#include "net/url.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <memory>

#include "net/libcurl.hpp"
#include "support/error.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace tooltrace::net {

Url parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(curl_url_cleanup)> url(curl_url());
  const auto part = [&url](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, 0U);
    const std::unique_ptr<char, decltype(curl_free)> owner(value);
    return std::string(value == nullptr ? "" : value);
  };
  const CURLUcode code = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0U);
  if (code != CURLUE_OK || (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https")) {
    throw Error(fmt::format("the URL must look like http://127.0.0.1:8000/v1 or https://api.deepseek.com ({})",
                            code == CURLUE_OK ? "Unsupported URL scheme" : curl_url_strerror(code)));
  }
  Url result{
      .host = split_authority(part(CURLUPART_HOST)).host, .path = part(CURLUPART_PATH), .query = part(CURLUPART_QUERY)};
  for (const CURLUPart which : {CURLUPART_PATH, CURLUPART_QUERY, CURLUPART_FRAGMENT})
    curl_url_set(url.get(), which, nullptr, 0U);
  result.origin = part(CURLUPART_URL);
  result.origin.pop_back();  // The slash of the empty path.
  return result;
}

Authority split_authority(std::string_view text) {
  Authority result;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    result.port = parse_number<std::uint16_t>(text.substr(colon + 1));
    if (result.port) text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  result.host = lower(text);
  return result;
}

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

}  // namespace tooltrace::net
