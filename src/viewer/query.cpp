#include "viewer/query.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "support/text.hpp"

namespace tooltrace::viewer {

std::string percent_decoded(std::string_view text) {
  if (text.empty()) return "";
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
  return {decoded.get(), static_cast<std::size_t>(size)};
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
