#include "viewer/query.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"

namespace tooltrace::viewer {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string digits(text.substr(at + 1, text[at] == '%' ? 2 : 0));
    unsigned char byte = 0;
    const bool is_escape =
        digits.size() == 2 && std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr == digits.data() + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

Query::Query(std::string_view target) {
  const std::size_t mark = target.find('?');
  std::string query(mark == std::string_view::npos ? "" : target.substr(mark + 1));
  std::ranges::replace(query, '+', ' ');
  for (const std::string_view parameter : split(query, '&')) {
    const std::size_t equals = parameter.find('=');
    if (equals != std::string_view::npos)
      values_.emplace(parameter.substr(0, equals), percent_decoded(parameter.substr(equals + 1)));
  }
}

std::string Query::operator[](std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

}  // namespace tooltrace::viewer
