// Who may use a gateway that has a token.
#pragma once

#include <cstdint>
#include <string_view>

#include "net/http.hpp"

namespace tooltrace::gateway {

enum class TokenRule : std::uint8_t {
  /// Nobody is turned away, but the token is no key, and is not passed on.
  optional,
  for_relaying,
  /// Also for reporting events and reading metrics.
  for_everything,
};

/// The client gives it in place of a key, or beside its own key in `x-tooltrace-token`.
bool has_token(const net::Request& request, std::string_view token);
/// Takes out the token. If it stood in place of a key, every other credential goes too.
void remove_token(net::Request& request, std::string_view token);

}  // namespace tooltrace::gateway
