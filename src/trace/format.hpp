// One line of a trace file, to and from JSON. Writing and then reading gives back the same value.
#pragma once

#include <string>

#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::trace {

/// Throws `Error`, which names the member at fault.
Line read_line(json::Value object);

/// Without the line feed.
std::string write_line(const Line& line);

/// Only the small members: no body, request header or arrival. `read_line` reads it.
std::string write_summary(const Exchange& exchange);

std::string write_headers(const Headers& headers);
Headers read_headers(json::Value object);

/// `value` with its line breaks, which lie outside strings, turned into spaces.
std::string on_one_line(json::Value value);

}  // namespace tooltrace::trace
