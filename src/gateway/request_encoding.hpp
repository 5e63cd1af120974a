// Request bodies that the client has compressed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tooltrace::gateway {

struct Decompressed {
  /// A body is unreadable if it is damaged, or if its encoding is not gzip, deflate or zstd.
  enum class Outcome : std::uint8_t { whole, unreadable, too_large };

  Outcome outcome = Outcome::unreadable;
  std::string body;
};

/// `encoding` is the value of `Content-Encoding`. It stops as soon as the text exceeds `limit` bytes.
Decompressed decompress_request(std::string_view encoding, std::string_view body, std::size_t limit);

}  // namespace tooltrace::gateway
