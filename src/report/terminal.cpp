#include "report/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/environment.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kNarrowest = 40;
constexpr std::size_t kWidest = 120;

/// East Asian characters, which start at U+3000, take two.
std::size_t columns_for(char first_byte) { return static_cast<unsigned char>(first_byte) >= 0xE3 ? 2 : 1; }

/// How many bytes of `text` fit into `columns`.
std::size_t fitting(std::string_view text, std::size_t columns) {
  std::size_t bytes = 0;
  while (bytes < text.size()) {
    const std::size_t needed = columns_for(text[bytes]);
    if (needed > columns) break;
    columns -= needed;
    bytes += std::max<std::size_t>(1, character_size(text.substr(bytes)));
  }
  return bytes;
}

}  // namespace

std::size_t columns_of(std::string_view text) {
  std::size_t columns = 0;
  for (const char byte : text) {
    if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80) columns += columns_for(byte);
  }
  return columns;
}

std::vector<std::string> break_lines(std::string_view text, std::size_t columns) {
  const std::string shown = visible(text);
  std::vector<std::string> lines;
  for (std::string_view rest = shown;;) {
    std::size_t size = fitting(rest, columns);
    const std::size_t space = rest.rfind(' ', size);
    const bool at_space = size < rest.size() && space != std::string_view::npos && space > size / 3;
    if (at_space) size = space;
    lines.emplace_back(rest.substr(0, size));
    if (size == rest.size()) return lines;
    rest.remove_prefix(at_space ? size + 1 : size);
  }
}

Terminal Terminal::of(int descriptor) {
  Terminal terminal;
  if (isatty(descriptor) == 0) return terminal;
  terminal.colour = environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb";
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    terminal.width = std::clamp<std::size_t>(size.ws_col, kNarrowest, kWidest);
  return terminal;
}

std::string Terminal::paint(Ink ink, std::string_view text) const {
  constexpr std::array kCodes = {1, 2, 31, 32, 33};
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text) : std::string(text);
}

std::string Terminal::wrap(std::string_view lead, std::string_view text) const {
  std::string lines;
  for (const std::string& line : break_lines(text, std::max(width - std::min(width, lead.size()), kNarrowest / 2)))
    lines.append(lines.empty() ? paint(Ink::faint, lead) : std::string(lead.size(), ' ')).append(line) += '\n';
  return lines;
}

std::string Terminal::clip(std::string_view line) const {
  const std::string shown = visible(line);
  return fitting(shown, width) == shown.size() ? shown : shown.substr(0, fitting(shown, width - 1)) + "…";
}

}  // namespace tooltrace::report
