#include "redact/vocabulary.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "redact/words.hpp"
#include "support/pattern.hpp"
#include "support/text.hpp"

namespace tooltrace::redact {
namespace {

constexpr std::size_t kLongestLabel = 100;

std::optional<Register> register_of(std::string_view word) {
  static const auto kWords = [] {
    std::unordered_map<std::string_view, Register> words;
    for (const auto& [list, kind] : {std::pair(kTechnicalWords, Register::technical),
                                     {kCommonWords, Register::common},
                                     {kOwnWords, Register::own}}) {
      for (const std::string_view line : split(list, '\n')) {
        for (const std::string_view each : split(line, ' ')) words.emplace(each, kind);
      }
    }
    return words;
  }();
  const auto found = kWords.find(lower(word));
  return found == kWords.end() ? std::nullopt : std::optional(found->second);
}

/// The most general register that the letters need. They may be several words in camel case.
std::optional<Register> register_of_letters(std::string_view letters) {
  if (const std::optional<Register> whole = register_of(letters)) return whole;
  const auto is_upper = [](char c) { return to_lower(c) != c; };
  const std::string_view::const_iterator capital = std::find_if(letters.begin() + 1, letters.end(), is_upper);
  if (capital == letters.end()) return std::nullopt;
  const std::optional<Register> first = register_of({letters.begin(), capital});
  const std::optional<Register> rest = first ? register_of_letters({capital, letters.end()}) : std::nullopt;
  return rest ? std::max(first, rest) : std::nullopt;
}

}  // namespace

bool is_label(std::string_view text, Register words) {
  // Such as 0731, 20251015, v4, b9222, W4A16 and the K of Q4_K_M.
  static const LazyRE2 kMark = {R"(\d{1,6}|20\d{6}|[a-zA-Z]|\d{0,3}[a-zA-Z]{1,2}\d{1,5}(?:[a-zA-Z]\d{1,2})?)"};
  static const LazyRE2 kWord = {R"(([a-zA-Z]+)\d{0,3})"};
  if (text.size() > kLongestLabel) return false;
  bool has_word = false;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of("_-.:", begin), text.size());
    const std::string_view part = Span{std::exchange(begin, end + 1), end}.in(text);
    std::string letters;
    const std::optional<Register> needed =
        is_matched(*kWord, part, &letters) ? register_of_letters(letters) : std::nullopt;
    if (needed && needed <= std::max(words, Register::common)) {
      has_word = has_word || needed <= words;
    } else if (!part.empty() && !is_matched(*kMark, part)) {
      return false;
    }
  }
  return has_word;
}

bool is_version(std::string_view text) {
  static const LazyRE2 kVersion = {
      R"((?:vllm-|fp_|[vb])?(?:\d{1,8}(?:\.\d{1,4}){0,2}|[0-9a-f]{6,64})(?:[.+_-]?(?:rc|dev|post|alpha|beta|cu|tp|g|d)\.?[0-9a-f]{0,12}|[+_-][0-9a-f]{1,12}|\+simulated)*)"};
  return text.size() <= kLongestLabel && is_matched(*kVersion, text);
}

bool is_identifier(std::string_view text) {
  static const LazyRE2 kIdentifier = {R"([\w.:-]{1,128})"};
  return is_matched(*kIdentifier, text);
}

}  // namespace tooltrace::redact
