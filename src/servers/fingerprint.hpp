// Recognises a server by the members and headers that only it sends. Call ids prove nothing: proxies rewrite them.
#pragma once

#include <string_view>

#include "servers/profile.hpp"
#include "support/headers.hpp"

namespace tooltrace::servers {

Identity identify_by_answer(const Headers& headers, std::string_view body, bool streamed);

/// For the hosted APIs.
Identity identify_by_url(std::string_view url);

/// `body` is the answer of `/v1/models`.
Identity identify_by_models(const Headers& headers, std::string_view body);

/// DeepSeek V4 if the list has it, and else the first. Empty if there is none.
std::string choose_model(std::string_view list_of_models);

/// `body` is the answer of the profile's `version_route`.
Identity identify_by_version(const Profile& profile, std::string_view body);

}  // namespace tooltrace::servers
