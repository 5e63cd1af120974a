#include "support/lazy_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "support/error.hpp"

namespace tooltrace {

void* find_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY);
  void* const function = handle == nullptr ? nullptr : dlsym(handle, name);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own message.
  if (function == nullptr) throw Error(fmt::format("this needs {}, so install it: {}", library, dlerror()));
  return function;
}

}  // namespace tooltrace
