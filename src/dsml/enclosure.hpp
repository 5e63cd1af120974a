#pragma once

#include <string_view>

namespace tooltrace::dsml {

/// Whether `prose` leaves a comment, an element, a here-document, a bracket or a quotation open, so that the line after
/// it is inside. Fences are the scanner's matter.
bool leaves_enclosure_open(std::string_view prose);

}  // namespace tooltrace::dsml
