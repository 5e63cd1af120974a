// Builds the Responses traffic of tests. Where a function takes items, they are JSON objects with commas between them.
#pragma once

#include <string>
#include <string_view>

#include "kit/chat.hpp"

namespace tooltrace::kit {

std::string reasoning_item(std::string_view members);
/// The member `summary`.
std::string summary_of(std::string_view text);
std::string ollama_item(std::string_view text);
/// It has a summary and ciphertext.
std::string openai_item();
std::string function_call(std::string_view id = kCallId);

std::string opening_request();
/// The request after one call. `reasoning` may be empty.
std::string responses_request(std::string_view reasoning, std::string_view call_id = kCallId,
                              std::string_view result_id = "");
std::string response_of(std::string_view items);
/// A stream that finishes each of `streamed`, and then has `last` in its last event.
std::string stream_of(std::string_view streamed, std::string_view last);
trace::Exchange responses_trip(std::string request, std::string answer);

}  // namespace tooltrace::kit
