// What hosted DeepSeek asks of an image's source before it looks at the picture. Only V4.1 gets this far: for V4, an
// image is replaced by a marker. Each check throws `Refused`, with a message that starts with `path`.
#pragma once

#include <string_view>

#include "json/value.hpp"
#include "servers/hosted_shape.hpp"

namespace tooltrace::servers::hosted {

shape::Field image_detail_field();

/// Anything else is taken for a data URL.
bool is_link(std::string_view url);

/// `subject` is the start of the complaint about a link that is too long. A data URL passes.
void check_link_length(std::string_view url, std::string_view subject);
/// A link passes.
void check_data_url(std::string_view url, std::string_view path);
void check_file_data(std::string_view url, std::string_view path);
/// The `source` of an image block in Messages.
void check_image_source(json::Value source, std::string_view path);
[[noreturn]] void refuse_file_id(std::string_view path);

}  // namespace tooltrace::servers::hosted
