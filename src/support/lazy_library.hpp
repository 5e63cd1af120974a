// libcurl and libpq bring thirty other libraries with them, and loading those takes longer than most commands do. So
// they are loaded when one of their functions is first called.
#pragma once

namespace tooltrace {

/// Throws `Error` if the library or the function is missing.
void* find_function(const char* library, const char* name);

/// Declares a function in the current namespace that hides the library's own, and calls it.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define LAZY_FUNCTION(library, name)                                                               \
  inline constexpr auto name = [](auto... arguments) {                                             \
    static const auto kFound = reinterpret_cast<decltype(&::name)>(find_function(library, #name)); \
    return kFound(arguments...);                                                                   \
  };
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace tooltrace
