#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace tooltrace {

/// One word of a POSIX shell, whatever `text` holds.
inline std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("_-./:,@+", {&c, 1}); };
  std::string word(text);
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return word;
  replace_all(word, "'", R"('\'')");
  return "'" + word + "'";
}

/// What is the same however a shell's words were quoted.
inline std::string without_quoting(std::string text) {
  std::erase_if(text, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
  return text;
}

}  // namespace tooltrace
