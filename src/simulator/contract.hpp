// What each simulated server refuses, in its own words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"

namespace tooltrace::simulator {

/// The text of the 400, for the first fault only.
std::optional<std::string> objection(std::string_view server, const Request& request, json::Value body);

std::string error_body(std::string_view server, int status, std::string_view message);

}  // namespace tooltrace::simulator
