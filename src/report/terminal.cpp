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

/// How many bytes of `text` fit into `columns`. East Asian characters, which start at U+3000, take two.
std::size_t fitting(std::string_view text, std::size_t columns) {
  std::size_t bytes = 0;
  while (bytes < text.size()) {
    const std::size_t needed = static_cast<unsigned char>(text[bytes]) >= 0xE3 ? 2 : 1;
    if (needed > columns) break;
    columns -= needed;
    bytes += std::max<std::size_t>(1, character_size(text.substr(bytes)));
  }
  return bytes;
}

}  // namespace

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
  const std::string shown = visible(text);
  const std::size_t columns = std::max(width - std::min(width, lead.size()), kNarrowest / 2);
  std::string lines = paint(Ink::faint, lead);
  for (std::string_view rest = shown;;) {
    std::size_t size = fitting(rest, columns);
    if (size == rest.size()) return lines.append(rest) += '\n';
    const std::size_t space = rest.rfind(' ', size);
    const bool at_space = space != std::string_view::npos && space > size / 2;
    if (at_space) size = space;
    lines.append(rest.substr(0, size)).append("\n").append(lead.size(), ' ');
    rest.remove_prefix(at_space ? size + 1 : size);
  }
}

std::string Terminal::clip(std::string_view line) const {
  const std::string shown = visible(line);
  return fitting(shown, width) == shown.size() ? shown : shown.substr(0, fitting(shown, width - 1)) + "…";
}

}  // namespace tooltrace::report
