#pragma once

#include <string_view>

#include "gateway/core.hpp"
#include "net/http.hpp"

namespace tooltrace::gateway {

/// An error of the gateway's own, in the shape that the client expects.
net::Response error_response(std::string_view target, int status, std::string_view message);

/// The same for a request that is turned away, which is logged and counted.
net::Response refuse(Core& core, std::string_view target, int status, std::string_view message);

}  // namespace tooltrace::gateway
