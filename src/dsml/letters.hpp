// Reduces a text to what stays the same however a tool prints it.
#pragma once

#include <string>
#include <string_view>

namespace tooltrace::dsml {

/// The letters and digits of `text` in lower case, and its line ends. The escapes of JSON, C, HTML and URLs are read
/// first. Terminal colours, the DSML token and the `string` attribute are left out.
std::string letters_of(std::string_view text);

}  // namespace tooltrace::dsml
