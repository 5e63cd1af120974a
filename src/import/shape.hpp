// Tells a body's kind and protocol from its shape.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::import {

bool is_request(json::Value value);
bool is_answer(json::Value value);
/// The data of one event of a stream.
bool is_event(json::Value value);
bool is_error(json::Value value);
bool is_message(json::Value value);
bool holds_responses_items(json::Value list);

Protocol protocol_of_request(json::Value request);
/// Unset for an error, which the protocols share.
std::optional<Protocol> protocol_of_answer(std::string_view body);

/// An error's body seldom says its status. This is the likeliest.
int status_of_error(json::Value body);

/// The Chat answer whose message this is.
std::string answer_with(json::Value message);

// Parts for the assembler.
trace::Exchange request_part(std::string body);
trace::Exchange answer_part(std::string body, int status);

}  // namespace tooltrace::import
