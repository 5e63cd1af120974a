#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace tooltrace {

/// `length` letters and digits from the system's secure generator.
std::string random_token(std::size_t length);

/// The first 128 bits of HMAC-SHA-256, in hexadecimal.
std::string keyed_hash(std::string_view key, std::string_view message);

/// Takes the same time wherever they differ.
bool is_same_secret(std::string_view offered, std::string_view secret);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace tooltrace
