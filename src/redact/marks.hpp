// The special tokens and tags that structure a prompt or a completion.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dsml/tag.hpp"

namespace tooltrace::redact {

/// The length of the special token or result tag that `text` starts with, or 0.
std::size_t special_token_size(std::string_view text);

using OnText = std::function<std::string(std::string_view)>;

/// Copies the special tokens, and replaces what stands between them. With `on_tag`, a tag that has the DSML token is
/// replaced apart from the text around it.
std::string replace_around_marks(std::string_view text, const OnText& on_text,
                                 const std::function<std::string(const dsml::Tag&)>& on_tag = nullptr);

}  // namespace tooltrace::redact
