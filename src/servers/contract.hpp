// What servers refuse, in their own words and their own order, as their documentation and source give them. The
// simulator answers by this, and a diagnosis falls back on it where a file has no answer.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"

namespace tooltrace::servers {

struct Objection {
  int status = 400;
  std::string message;
};

/// For the first fault only. `is_beta` says that the path is under /beta, where hosted DeepSeek has strict tools.
std::optional<Objection> objection_of(std::string_view server, const Request& request, json::Value body, bool is_beta);

// Hosted DeepSeek's part of that.
std::optional<std::string> hosted_objection(const Request& request, json::Value body, bool is_beta);
/// The same behind a router, which rewrites the body and puts any reasoning in the field that the API reads.
std::optional<std::string> routed_objection(const Request& request, json::Value body);
/// About the tools and `tool_choice` alone.
std::optional<std::string> hosted_objection_to_tools(const Request& request, bool is_beta);
/// By the switches that hosted DeepSeek reads, which are fewer than those behind `Request::thinking`.
bool hosted_thinks(Protocol protocol, json::Value body);

}  // namespace tooltrace::servers
