// The viewer's page. It is one file that loads nothing.
#pragma once

#include <string>
#include <string_view>

namespace tooltrace::report {

extern const std::string_view kPageScript;
extern const std::string_view kPageStyle;

/// `routes` is a JSON object with the answer to each of the viewer's routes. If it is empty, the page asks its server.
std::string page_html(std::string_view routes = {});
/// Allows the page's own script and style, and with `may_ask` requests to its own server.
std::string page_policy(bool may_ask);

}  // namespace tooltrace::report
