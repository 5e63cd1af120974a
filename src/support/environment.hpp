#pragma once

#include <cstdlib>
#include <string>

namespace tooltrace {

/// Empty if it is not set.
inline std::string environment_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return value == nullptr ? "" : value;
}

}  // namespace tooltrace
