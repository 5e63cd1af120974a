#include "redact/marks.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "dsml/tokens.hpp"

namespace tooltrace::redact {

std::size_t special_token_size(std::string_view text) {
  constexpr auto kTokens = std::to_array<std::string_view>(
      {dsml::kBos, dsml::kEos, dsml::kUser, dsml::kAssistant, dsml::kSystem, dsml::kReminder, dsml::kImage,
       dsml::kThink, dsml::kThinkEnd, "<tool_result>", "</tool_result>", "<function_results>", "</function_results>",
       "<result>", "</result>"});
  const auto* const found =
      std::ranges::find_if(kTokens, [text](std::string_view token) { return text.starts_with(token); });
  return found == kTokens.end() ? 0 : found->size();
}

std::string replace_around_marks(std::string_view text, const OnText& on_text,
                                 const std::function<std::string(const dsml::Tag&)>& on_tag) {
  std::string out;
  std::size_t copied = 0;
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', std::max(at + 1, copied))) {
    const std::size_t size = special_token_size(text.substr(at));
    const std::optional<dsml::Tag> tag = size == 0 && on_tag ? dsml::read_tag(text, at, true).tag : std::nullopt;
    if (size == 0 && (!tag || tag->spelling == dsml::Spelling::no_token)) continue;
    out += on_text(Span{copied, at}.in(text));
    out += tag ? on_tag(*tag) : std::string(text.substr(at, size));
    copied = tag ? tag->span.end : at + size;
  }
  return out + on_text(text.substr(copied));
}

}  // namespace tooltrace::redact
