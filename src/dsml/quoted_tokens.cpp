#include "dsml/quoted_tokens.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "dsml/tokens.hpp"
#include "support/text.hpp"

namespace tooltrace::dsml {

void find_token_splits(std::string_view text, std::size_t begin, std::vector<std::size_t>& splits) {
  constexpr std::string_view kBar = "｜";
  // Every special token but DSML starts with one of these.
  constexpr std::array<std::string_view, 6> kOpenings = {"<｜", kThink, kThinkEnd, "<|EOT|>", "<dsml:", "</dsml:"};
  const auto first = static_cast<std::ptrdiff_t>(splits.size());
  for (std::size_t at = text.find('<', begin); at != std::string_view::npos; at = text.find('<', at + 1)) {
    const std::string_view rest = text.substr(at);
    const auto opens = [rest](std::string_view opening) { return rest.starts_with(opening); };
    if (std::ranges::any_of(kOpenings, opens) && !rest.substr(1).starts_with(kDsml)) splits.push_back(at + 1);
  }
  for (std::size_t at = text.find(kDsml, begin); at != std::string_view::npos; at = text.find(kDsml, at + 1))
    splits.push_back(at + kBar.size());
  std::sort(splits.begin() + first, splits.end());
}

std::string split_at(std::string_view text, std::span<const std::size_t> splits, std::string_view separator) {
  std::string split;
  split.reserve(text.size() + (splits.size() * separator.size()));
  std::size_t done = 0;
  for (const std::size_t at : splits) split.append(Span{std::exchange(done, at), at}.in(text)).append(separator);
  return split.append(text.substr(done));
}

}  // namespace tooltrace::dsml
