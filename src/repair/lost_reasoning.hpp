// Tells reasoning that a client lost from text that it wrote or masked on purpose. In doubt, the text is the client's.
#pragma once

#include <string_view>

namespace tooltrace::repair {

/// Whether `sent` says nothing, or only that the reasoning is not there.
bool is_placeholder(std::string_view sent);

/// Whether `sent` is `whole` with a part cut off, and at most a note that says so.
bool is_cut_copy(std::string_view sent, std::string_view whole);

}  // namespace tooltrace::repair
