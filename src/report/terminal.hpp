// Text for people. Everything that came from a trace passes through `visible`, so it cannot steer the terminal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::report {

enum class Ink : std::uint8_t { bold, faint, red, green, yellow };

/// `text`, made visible and broken at spaces.
std::vector<std::string> break_lines(std::string_view text, std::size_t columns);
std::size_t columns_of(std::string_view text);

struct Terminal {
  bool colour = false;
  std::size_t width = 100;

  /// Colour only if `descriptor` is a terminal and `NO_COLOR` is not set.
  static Terminal of(int descriptor);

  [[nodiscard]] std::string paint(Ink ink, std::string_view text) const;
  /// Breaks `text` at spaces. The first line starts with `lead`, and the others with as many spaces. It ends in a line
  /// feed.
  [[nodiscard]] std::string wrap(std::string_view lead, std::string_view text) const;
  /// Cuts `line` to the width.
  [[nodiscard]] std::string clip(std::string_view line) const;
};

}  // namespace tooltrace::report
