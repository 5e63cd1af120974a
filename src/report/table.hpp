// One table, for a terminal, a Markdown page or a spreadsheet. Whatever its cells hold stays text in each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/terminal.hpp"

namespace tooltrace::report {

/// For a paragraph or a cell.
std::string markdown_text(std::string_view text);
std::string markdown_block(std::string_view text, std::string_view language = "text");

struct Table {
  using Row = std::vector<std::string>;

  Row head;
  std::vector<Row> rows;

  /// Cells are wrapped to fit. One that starts with a mark, such as ✓, is coloured by it.
  [[nodiscard]] std::string text(const Terminal& terminal) const;
  [[nodiscard]] std::string markdown() const;
  /// For cells that are Markdown of our own.
  [[nodiscard]] std::string own_markdown() const;
  [[nodiscard]] std::string csv() const;
};

}  // namespace tooltrace::report
