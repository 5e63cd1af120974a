// The next experiment, as a change that `replay` can make.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "diagnosis/finding.hpp"

namespace tooltrace::diagnosis {

/// What the experiment depends on in the request of the finding's exchange.
struct Setting {
  Protocol protocol = Protocol::chat;
  bool stream = false;
  std::optional<std::int64_t> max_tokens;
};

/// The flags, which are none for sending it again as it was. Unset if no request can test it.
std::optional<std::string> replay_flags(const Finding& finding, const Setting& request, std::string_view server);

}  // namespace tooltrace::diagnosis
