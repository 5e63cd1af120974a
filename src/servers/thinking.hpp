// How each server is told to think, or not to.
#pragma once

#include <string_view>
#include <vector>

#include "conversation/request.hpp"

namespace tooltrace::servers {

struct Switch {
  /// A member of the request, and of that the member `inner`, unless it is empty.
  std::string_view key;
  std::string_view inner;
  /// JSON.
  std::string_view on;
  std::string_view off;
};

/// A server that is not known gets DeepSeek's.
std::vector<Switch> thinking_switches(std::string_view server, Protocol protocol);

}  // namespace tooltrace::servers
