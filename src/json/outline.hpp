// Finds the top-level parts of a large JSON object without decoding them, at many gigabytes a second.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::json {

/// A string with this much spare capacity is read where it lies. Any other is copied first.
inline constexpr std::size_t kOutlinePadding = 64;

struct Outline {
  struct Part {
    std::string key;
    std::string_view value;
  };

  std::vector<Part> members;
  /// The elements of the array under the key that was asked for.
  std::vector<std::string_view> items;
};

/// The views point into `text`. The inside of a value is not checked: parse it before use.
std::optional<Outline> outline(const std::string& text, std::string_view list_key = {});

/// Whether any JSON library reads `text` as it is: no NaN, lone surrogate or stray byte.
bool is_portable(std::string_view text);

}  // namespace tooltrace::json
