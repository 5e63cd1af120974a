// HTTP as text: messages with their heads, what curl -v prints, and event streams. Lines end in a line feed alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/line.hpp"

namespace tooltrace::import {

bool starts_http_message(std::string_view text);

/// Takes a request or an answer off the front of `text`. Unset for a message that is neither, such as 100 Continue.
std::optional<trace::Exchange> take_http_message(std::string_view& text);

bool starts_curl_transcript(std::string_view text);

/// The messages of `text`, without curl's own remarks and marks.
std::string without_curl_remarks(std::string_view text);

bool starts_stream(std::string_view text);

/// Takes one stream off the front of `text`, and gives it the blank lines that a paste loses.
std::string take_stream(std::string_view& text);

}  // namespace tooltrace::import
