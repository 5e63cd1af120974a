#include "support/hash.hpp"

#include <xxhash.h>

// The same functions, with the widest instructions that the processor has.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

namespace tooltrace {

Hash hash(std::string_view bytes, Hash seed) { return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed); }

Digest digest(std::string_view bytes, Hash seed) {
  const XXH128_hash_t value = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {.low = value.low64, .high = value.high64};
}

}  // namespace tooltrace
