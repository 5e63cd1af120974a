#pragma once

#include <cstdlib>
#include <string>

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): macOS has it in no header.

namespace tooltrace {

/// Empty if it is not set.
inline std::string environment_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return value == nullptr ? "" : value;
}

}  // namespace tooltrace
