#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tooltrace {

/// Identifies content for linking and look-ups. These values are stored, so the functions must never change.
using Hash = std::uint64_t;

/// Identifies bytes where equal digests stand for equal bytes without a comparison.
struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  friend bool operator==(const Digest&, const Digest&) = default;
};

struct DigestHasher {
  std::size_t operator()(const Digest& digest) const { return digest.low; }
};

Hash hash(std::string_view bytes, Hash seed = 0);

/// With a secret `seed`, one caller cannot craft bytes that pass for another's.
Digest digest(std::string_view bytes, Hash seed);

/// Extends a chain of hashes. The order matters.
constexpr Hash mix(Hash chain, Hash next) {
  Hash x = (chain * 0x9E3779B97F4A7C15ULL) + next + 0x632BE59BD9B4E019ULL;
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

}  // namespace tooltrace
