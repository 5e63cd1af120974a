// Why a server refused a request, from the texts that servers are known to use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tooltrace::servers {

enum class Refusal : std::uint8_t {
  unknown,
  // About the turns that the request replays.
  reasoning_missing,
  result_missing,
  result_without_call,
  id_repeated,
  replayed_arguments,
  replayed_turn_malformed,
  stored_answer_unknown,
  // About either, depending on where the fault is.
  body_malformed,
  // About the rest of the request.
  tool_choice,
  tool_schema,
  tool_name,
  tools_not_enabled,
  context_limit,
  parameter,
  credentials,
  rate_limit,
  not_found,
  // About the server itself.
  server_fault,
  /// The request never reached the server: tooltrace refused it.
  by_gateway,
};

/// How the message of a request that --native cannot carry starts.
inline constexpr std::string_view kNativeRefusalPrefix = "tooltrace --native: ";

Refusal classify_refusal(int status, std::string_view message);

/// Whether the request would fit the context with a lower output limit, as far as the message shows.
bool refuses_output_limit(std::string_view message);

/// The index in a path such as `messages[3].role`, `messages.3` or `input[3]`.
std::optional<std::size_t> message_index_in(std::string_view message);

}  // namespace tooltrace::servers
