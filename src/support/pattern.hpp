// RE2 before 2023 takes no std::string_view.
#pragma once

#include <re2/re2.h>

#include <string_view>

namespace tooltrace {

template <typename... Captures>
bool is_found(const RE2& pattern, std::string_view text, Captures*... captures) {
  return RE2::PartialMatch({text.data(), text.size()}, pattern, captures...);
}

template <typename... Captures>
bool is_matched(const RE2& pattern, std::string_view text, Captures*... captures) {
  return RE2::FullMatch({text.data(), text.size()}, pattern, captures...);
}

}  // namespace tooltrace
