#include "report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "support/number.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kNarrowestColumn = 20;

std::string painted(const Terminal& terminal, std::string_view cell, std::string_view line) {
  if (cell.starts_with("✓")) return terminal.paint(Ink::green, line);
  if (cell.starts_with("✗")) return terminal.paint(Ink::red, line);
  return cell.starts_with("?") ? terminal.paint(Ink::yellow, line) : std::string(line);
}

std::string row_text(const Table::Row& row, const std::vector<std::size_t>& widths, const Terminal& terminal) {
  std::vector<std::vector<std::string>> cells;
  std::size_t height = 0;
  for (std::size_t column = 0; column < row.size(); ++column)
    height = std::max(height, cells.emplace_back(break_lines(row[column], widths[column])).size());
  std::string text;
  for (std::size_t line = 0; line < height; ++line) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view part = line < cells[column].size() ? std::string_view(cells[column][line]) : "";
      text.append(painted(terminal, row[column], part)).append(widths[column] - columns_of(part) + kGap, ' ');
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

template <typename Escape>
std::string pipe_table(const Table& table, const Escape& escape) {
  std::string text;
  const auto add = [&](const Table::Row& row) {
    for (const std::string& cell : row) text.append("| ").append(escape(cell)).append(cell.empty() ? "" : " ");
    text += "|\n";
  };
  add(table.head);
  for (std::size_t column = 0; column < table.head.size(); ++column) text += "|---";
  text += "|\n";
  std::ranges::for_each(table.rows, add);
  return text;
}

std::string csv_cell(std::string_view cell) {
  std::string text = visible(cell);
  const std::string_view start = trim(text).substr(0, 1);
  // A spreadsheet would run it as a formula.
  if (!start.empty() && contains("=+-@", start) && !parse_number<double>(text)) text.insert(0, "'");
  if (text.find_first_of(",\";") == std::string::npos) return text;
  replace_all(text, "\"", "\"\"");
  return "\"" + text + "\"";
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const std::string shown = visible(text);
  std::string escaped;
  for (std::size_t at = 0; at < shown.size(); ++at) {
    const char c = shown[at];
    const bool is_in_word = at > 0 && at + 1 < shown.size() && is_letter(shown[at - 1]) && is_letter(shown[at + 1]);
    if (contains(R"(\`*[]<>|&~#!$)", {&c, 1}) || (c == '_' && !is_in_word)) escaped += '\\';
    escaped += c;
    // No escape keeps GitHub from making a mention of it.
    if (c == '@') escaped += "&#8203;";
  }
  return escaped;
}

std::string markdown_block(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines += visible(line) + "\n";
  return fmt::format("{0}{1}\n{2}{0}\n", fence, language, lines);
}

std::string Table::text(const Terminal& terminal) const {
  std::vector<std::size_t> widths(std::max(head.size(), rows.empty() ? 0 : rows[0].size()), 1);
  const auto measure = [&widths](const Row& row) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] =
          std::clamp(columns_of(visible(row[column])), widths[column], std::max<std::size_t>(widths[column], 200));
  };
  measure(head);
  std::ranges::for_each(rows, measure);
  while (std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1)) > terminal.width &&
         std::ranges::max(widths) > kNarrowestColumn) {
    --*std::ranges::max_element(widths);
  }
  std::string text = head.empty() ? "" : terminal.paint(Ink::bold, row_text(head, widths, {}));
  for (const Row& row : rows) text += row_text(row, widths, terminal);
  return text;
}

std::string Table::markdown() const { return pipe_table(*this, markdown_text); }

std::string Table::own_markdown() const {
  return pipe_table(*this, [](const std::string& cell) { return cell; });
}

std::string Table::csv() const {
  std::string text;
  const auto add = [&text](const Row& row) {
    for (std::size_t column = 0; column < row.size(); ++column)
      text.append(column > 0 ? "," : "").append(csv_cell(row[column]));
    text += "\r\n";
  };
  add(head);
  std::ranges::for_each(rows, add);
  return text;
}

}  // namespace tooltrace::report
