// Changes single settings of a request, by splicing. All else stays byte for byte.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"

namespace tooltrace::experiment {

struct Variation {
  std::optional<bool> stream;
  std::optional<bool> thinking;
  /// `auto`, `none`, `required` or a tool's name. Empty leaves it.
  std::string tool_choice;
  std::string model;
  std::optional<std::int64_t> max_tokens;
  std::optional<std::int64_t> seed;

  /// Such as "stream off". None if nothing changes.
  [[nodiscard]] std::vector<std::string> described() const;
};

/// `server` says how thinking is switched.
std::string vary(std::string_view body, Protocol protocol, const Variation& variation, std::string_view server);

}  // namespace tooltrace::experiment
