#include "gateway/guard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "net/url.hpp"
#include "support/text.hpp"

namespace tooltrace::gateway {

std::optional<std::string> Guard::objection(const net::Request& request) const {
  constexpr std::size_t kQuotedBytes = 100;
  const std::string host = net::split_authority(header(request.headers, "host")).host;
  const auto is_host = [&](const std::string& allowed) { return net::split_authority(allowed).host == host; };
  if (!host.empty() && !net::is_loopback(host) && !(accepts_any_address && net::is_ip_address(host)) &&
      std::ranges::none_of(hosts, is_host)) {
    return fmt::format("the Host \"{}\" is not this gateway's. Allow it with --allow-host",
                       abridge(host, kQuotedBytes));
  }
  if (const std::string_view origin = header(request.headers, "origin"); !origin.empty()) {
    const auto is_origin = [&](std::string_view allowed) {
      return equal_ignoring_case(allowed.substr(0, allowed.find_last_not_of('/') + 1), origin);
    };
    if (std::ranges::any_of(origins, is_origin)) return std::nullopt;
    return fmt::format("a web page at \"{}\" may not use this gateway. Allow it with --allow-origin",
                       abridge(origin, kQuotedBytes));
  }
  // A page's images and links carry no Origin.
  const std::string_view site = header(request.headers, "sec-fetch-site");
  if (site == "cross-site" || site == "same-site") return "a web page may not use this gateway";
  return std::nullopt;
}

}  // namespace tooltrace::gateway
