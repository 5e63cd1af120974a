#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tooltrace::viewer {

/// The parameters of a request's query, decoded.
class Query {
 public:
  explicit Query(std::string_view target);
  /// Empty if it is not there.
  [[nodiscard]] std::string operator[](std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

std::string percent_decoded(std::string_view text);

}  // namespace tooltrace::viewer
