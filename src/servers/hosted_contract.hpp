// What hosted DeepSeek refuses, in its own words and its own order, as its documentation and its converter give them.
#pragma once

#include <optional>
#include <string>

#include "conversation/request.hpp"
#include "json/value.hpp"

namespace tooltrace::servers {

struct HostedOptions {
  /// The path is under /beta, which has strict tools and prefix completion.
  bool is_beta = false;
  /// A router in front of it converts the reasoning's field.
  bool reads_any_field = false;
};

/// The text of the 400, for the first fault only.
std::optional<std::string> hosted_objection(const Request& request, json::Value body, HostedOptions options = {});

/// Those about the tools and `tool_choice` alone.
std::optional<std::string> hosted_objection_to_tools(const Request& request, bool is_beta);

}  // namespace tooltrace::servers
