#include "gateway/refusal.hpp"

#include <fmt/core.h>

#include <optional>

#include "protocol/wire.hpp"
#include "support/text.hpp"

namespace tooltrace::gateway {

net::Response error_response(std::string_view target, int status, std::string_view message) {
  std::string_view type = status >= 500 ? "api_error" : "invalid_request_error";
  if (status == 401) type = "authentication_error";
  if (status == 403) type = "permission_error";
  if (status == 413) type = "request_too_large";
  const std::optional<Protocol> protocol =
      contains(target, "/messages") ? Protocol::messages : protocol::protocol_of(target);
  return {.status = status, .body = protocol::write_error(protocol, type, fmt::format("tooltrace: {}", message))};
}

net::Response refuse(Core& core, std::string_view target, int status, std::string_view message) {
  core.log.say(fmt::format("refused a request with {}: {}", status, message));
  core.metrics.count_refusal(status);
  return error_response(target, status, message);
}

}  // namespace tooltrace::gateway
