// Bodies for a page of Markdown that has a size limit.
#pragma once

#include <string>
#include <string_view>

namespace tooltrace::report {

/// A JSON object with a member or a message to a line, and any other text as it is. What does not fit in about `limit`
/// bytes is left out of the middle of its lists.
std::string excerpt(std::string_view body, std::size_t limit);
/// A block of text that the reader unfolds. `title` must be our own.
std::string folded(std::string_view title, std::string_view text, std::string_view language);

}  // namespace tooltrace::report
