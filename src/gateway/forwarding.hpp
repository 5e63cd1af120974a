// Which headers cross the gateway.
#pragma once

#include <string>
#include <string_view>

#include "support/headers.hpp"

namespace tooltrace::gateway {

/// Removes those that describe one connection or the framing of a body, which each side makes anew.
void remove_hop_headers(Headers& headers);

bool is_event_stream(const Headers& headers);

/// The key that a request carries in any of the usual headers.
std::string_view credential_in(const Headers& headers);
/// What tells callers apart: one may send a dummy in one header and its own key in another.
std::string all_credentials_in(const Headers& headers);

/// Puts `key`, which may be empty, in place of the client's credentials.
void replace_credentials(Headers& headers, const std::string& key, bool is_messages_route);

}  // namespace tooltrace::gateway
