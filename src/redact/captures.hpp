#pragma once

#include <re2/re2.h>

#include <functional>
#include <string>
#include <string_view>

namespace tooltrace::redact {

/// Replaces, in each match of `pattern`, the first of its groups that took part. It may have up to three.
std::string replace_captures(std::string_view text, const RE2& pattern,
                             const std::function<std::string(std::string_view)>& replace);

}  // namespace tooltrace::redact
