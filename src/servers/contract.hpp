// What servers refuse, in their own words and their own order, as their documentation and source give them. The
// simulator answers by this, and a diagnosis falls back on it where a file has no answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "servers/profile.hpp"

namespace tooltrace::servers {

struct Objection {
  int status = 400;
  std::string message;
  /// The member of the request that the error names, if it names one.
  std::string parameter;
  /// Empty for the type that the server usually gives an error.
  std::string_view type;
};

/// For the first fault only. `is_beta` says that the path is under /beta, where hosted DeepSeek has strict tools.
/// A rule that only some releases have is not applied to a server whose version is not known.
std::optional<Objection> objection_of(const Identity& identity, const Request& request, json::Value body, bool is_beta);

// Hosted DeepSeek's part of that.
std::optional<std::string> hosted_objection(const Request& request, json::Value body, bool is_beta);
/// The same behind a router, which rewrites the body and puts any reasoning in the field that the API reads.
std::optional<std::string> routed_objection(const Request& request, json::Value body);
/// About the tools and `tool_choice` alone.
std::optional<std::string> hosted_objection_to_tools(const Request& request, bool is_beta);
/// By the switches that hosted DeepSeek reads, which are fewer than those behind `Request::thinking`.
bool hosted_thinks(Protocol protocol, json::Value body);

}  // namespace tooltrace::servers
