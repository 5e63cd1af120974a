// What each fuzz target shares. It defines `check`, and aborts through `require` where a property does not hold.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace tooltrace::fuzz {

void check(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// How many bytes arrive at a time.
inline std::size_t step_for(std::string_view input) { return 1 + (input.size() % 13); }

}  // namespace tooltrace::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's name, once in each program.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  tooltrace::fuzz::check({data, size});
  return 0;
}
