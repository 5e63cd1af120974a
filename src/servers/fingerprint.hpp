// Recognises a server by the members and headers that only it sends. Call ids prove nothing: proxies rewrite them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "servers/profile.hpp"
#include "support/headers.hpp"

namespace tooltrace::servers {

Identity identify_by_answer(const Headers& headers, std::string_view body, bool streamed);

/// For the hosted APIs.
Identity identify_by_url(std::string_view url);

/// `body` is the answer of `/v1/models`.
Identity identify_by_models(const Headers& headers, std::string_view body);

struct ServedModel {
  std::string name;
  /// The repository or folder that was loaded, if the server says.
  std::string checkpoint;
  std::optional<std::int64_t> context;
};

std::vector<ServedModel> read_models(std::string_view list_of_models);

/// DeepSeek V4 if the list has it, and else the first. Empty if there is none.
std::string choose_model(std::string_view list_of_models);

/// `body` is the answer of the profile's `version_route`.
Identity identify_by_version(const Profile& profile, std::string_view body);

/// SGLang's router names no owner and has no /server_info, but it answers here, as an old SGLang does.
inline constexpr std::string_view kSglangRouterRoute = "/get_server_info";

}  // namespace tooltrace::servers
