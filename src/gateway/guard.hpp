// A gateway may hold a key, and any web page can send requests to loopback. This turns away what a browser would send
// for a page: a foreign Origin, and the foreign Host of a name that was made to resolve here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/http.hpp"

namespace tooltrace::gateway {

struct Guard {
  /// Names beside localhost and loopback addresses.
  std::vector<std::string> hosts;
  std::vector<std::string> origins;
  /// The gateway listens beyond loopback, where clients call it by any of its addresses.
  bool accepts_any_address = false;

  /// Why the request is refused, if it is.
  [[nodiscard]] std::optional<std::string> objection(const net::Request& request) const;
};

}  // namespace tooltrace::gateway
