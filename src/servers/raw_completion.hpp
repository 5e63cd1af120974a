// On which protocols each server gives the raw completion, and what to do where it does not.
#pragma once

#include <string>
#include <string_view>

#include "conversation/request.hpp"

namespace tooltrace::servers {

/// Whether it does for every answer, streamed or whole.
bool always_gives_raw(std::string_view server, Protocol protocol);

/// What would give the raw completion of a request to this server. `was_tried` says that capture was on.
std::string raw_advice(std::string_view server, Protocol protocol, bool was_tried);

}  // namespace tooltrace::servers
