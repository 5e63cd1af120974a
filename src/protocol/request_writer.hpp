// Writes a request in any of the three protocols.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "conversation/request.hpp"

namespace tooltrace::protocol {

/// The elements of the history that carry `message`, with commas between them. In Chat, reasoning goes in its own
/// field, and is left out unless it is present.
std::string write_items(Protocol protocol, const Message& message);

/// `schema` is JSON.
std::string write_tool(Protocol protocol, std::string_view name, std::string_view description, std::string_view schema);

/// `tools` are the elements of the list, and may be none.
std::string write_request(Protocol protocol, std::string_view model, std::span<const Message> history,
                          std::string_view tools);

/// As a client with `/v1` in its base URL asks for it.
std::string path_of(Protocol protocol);

}  // namespace tooltrace::protocol
