#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tooltrace {

/// An HTTP header. The name is in lower case.
struct Header {
  std::string name;
  std::string value;
  friend bool operator==(const Header&, const Header&) = default;
};

using Headers = std::vector<Header>;

/// The value of the first header called `name`, or nothing.
inline std::string_view header(const Headers& headers, std::string_view name) {
  for (const Header& candidate : headers) {
    if (candidate.name == name) return candidate.value;
  }
  return {};
}

}  // namespace tooltrace
