// DeepSeek's special tokens. The bar is U+FF5C and the low block U+2581.
#pragma once

#include <string_view>

namespace tooltrace::dsml {

inline constexpr std::string_view kBos = "<｜begin▁of▁sentence｜>";
inline constexpr std::string_view kEos = "<｜end▁of▁sentence｜>";
inline constexpr std::string_view kUser = "<｜User｜>";
inline constexpr std::string_view kAssistant = "<｜Assistant｜>";
inline constexpr std::string_view kSystem = "<｜System｜>";
inline constexpr std::string_view kReminder = "<｜latest_reminder｜>";
inline constexpr std::string_view kImage = "<｜deepseek_image｜>";
inline constexpr std::string_view kThink = "<think>";
inline constexpr std::string_view kThinkEnd = "</think>";
inline constexpr std::string_view kDsml = "｜DSML｜";

/// As `text.find(marker)`, but it looks first for the marker's bar, if it has one, which is far rarer than its first
/// byte.
inline std::size_t find_rare(std::string_view text, std::string_view marker) {
  const std::size_t bar = marker.find("｜");
  const std::size_t anchor = bar == std::string_view::npos ? 0 : bar;
  const std::string_view tail = marker.substr(anchor);
  for (std::size_t at = text.find(tail, anchor); at != std::string_view::npos; at = text.find(tail, at + 1)) {
    if (text.substr(at - anchor).starts_with(marker)) return at - anchor;
  }
  return std::string_view::npos;
}

}  // namespace tooltrace::dsml
