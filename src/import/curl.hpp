// A curl command, as typed in a POSIX shell or copied from a browser. Nothing in it is run or expanded.
#pragma once

#include <string_view>

#include "trace/line.hpp"

namespace tooltrace::import {

bool starts_curl_command(std::string_view text);

/// Takes the command off the front of `text`. Throws `Error`.
trace::Exchange take_curl_command(std::string_view& text);

}  // namespace tooltrace::import
