#include "redact/captures.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::redact {

std::string replace_captures(std::string_view text, const RE2& pattern,
                             const std::function<std::string(std::string_view)>& replace) {
  std::string out;
  std::size_t copied = 0;
  std::array<re2::StringPiece, 4> groups;
  while (pattern.Match({text.data(), text.size()}, copied, text.size(), RE2::UNANCHORED, groups.data(),
                       pattern.NumberOfCapturingGroups() + 1)) {
    const auto* const group =
        std::find_if(groups.begin() + 1, groups.end(), [](re2::StringPiece each) { return !each.empty(); });
    const Span span = span_of({group->data(), group->size()}, text);
    out.append(Span{std::exchange(copied, span.end), span.begin}.in(text)).append(replace(span.in(text)));
  }
  return out.append(text.substr(copied));
}

}  // namespace tooltrace::redact
