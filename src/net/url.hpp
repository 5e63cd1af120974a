#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tooltrace::net {

struct Url {
  /// The scheme, any user and password, the host and the port.
  std::string origin;
  std::string host;
  std::string path;
  std::string query;
};

/// Throws `Error`, which does not quote the text, since that may hold a key.
Url parse_url(const std::string& text);

struct Authority {
  /// In lower case, without brackets.
  std::string host;
  std::optional<std::uint16_t> port;
};

Authority split_authority(std::string_view text);

bool is_ip_address(const std::string& host);
bool is_loopback(const std::string& host);

}  // namespace tooltrace::net
