// Which blocks --native turns into calls. It is as strict as DeepSeek's own parser, except about white space between
// tags, and it also refuses markup whose values could be read in two ways.
#pragma once

#include <string_view>

#include "conversation/toolset.hpp"
#include "dsml/markup.hpp"

namespace tooltrace::serving {

/// The block opens the content, which starts at `content_begin`, or follows a blank line.
bool is_set_off(std::string_view text, std::size_t content_begin, const dsml::Block& block);

/// Each value has one reading, and a call can carry them all.
bool has_exact_values(std::string_view text, const dsml::Invoke& invoke, const Toolset& tools);

}  // namespace tooltrace::serving
