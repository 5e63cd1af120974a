#include "report/checklist.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "report/table.hpp"
#include "support/text.hpp"

namespace tooltrace::report {
namespace {

using experiment::Check;
using experiment::Checklist;
using experiment::Status;

Table table_of(const Checklist& list) {
  constexpr std::array<std::string_view, 4> kSigns = {"✓", "✗", "?", "-"};
  Table table{{"", "check"}};
  table.head.insert(table.head.end(), list.columns.begin(), list.columns.end());
  for (const Checklist::Row& row : list.rows) {
    Table::Row& cells = table.rows.emplace_back(Table::Row{row.label, row.title});
    for (const Check& check : row.checks)
      cells.push_back(fmt::format("{} {}", kSigns.at(static_cast<std::size_t>(check.status)), check.detail));
  }
  return table;
}

std::string totals(const Checklist& list) {
  std::string text = fmt::format("{} passed, {} failed", list.count(Status::passed), list.count(Status::failed));
  if (list.count(Status::unknown) > 0) text += fmt::format(", {} not shown", list.count(Status::unknown));
  if (list.count(Status::skipped) > 0) text += fmt::format(", {} skipped", list.count(Status::skipped));
  return text;
}

std::string xml_text(std::string_view text) {
  std::string escaped = visible(text);
  for (const auto& [from, to] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\uFFFE", "?"}, {"\uFFFF", "?"}})
    replace_all(escaped, from, to);
  return escaped;
}

}  // namespace

std::string checklist_text(const Checklist& list, const Terminal& terminal) {
  return fmt::format("{}\n{}\n", table_of(list).text(terminal), terminal.paint(Ink::bold, totals(list)));
}

std::string checklist_markdown(const Checklist& list) {
  return fmt::format("{}\n{}.\n", table_of(list).markdown(), totals(list));
}

std::string checklist_junit(const Checklist& list, std::string_view suite) {
  // What the evidence does not show must not pass a gate either.
  constexpr std::array<std::string_view, 4> kElements = {"", "failure", "error", "skipped"};
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (std::size_t column = 0; column < list.columns.size(); ++column) {
    const std::string name = xml_text(fmt::format("{} {}", suite, list.columns[column]));
    std::array<std::size_t, kElements.size()> counts{};
    std::string cases;
    for (const Checklist::Row& row : list.rows) {
      const Check& check = row.checks[column];
      const auto status = static_cast<std::size_t>(check.status);
      ++counts.at(status);
      const std::string inside =
          check.status == Status::passed
              ? fmt::format("<system-out>{}</system-out>", xml_text(check.detail))
              : fmt::format("<{} message=\"{}\"/>", kElements.at(status), xml_text(check.detail));
      cases += fmt::format("    <testcase classname=\"{}\" name=\"{} {}\">{}</testcase>\n", name, row.label,
                           xml_text(row.title), inside);
    }
    text += fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}  </testsuite>\n", name,
        list.rows.size(), counts[1], counts[2], counts[3], cases);
  }
  return text + "</testsuites>\n";
}

void add_checklist(json::Object& object, const Checklist& list) {
  json::Array columns;
  for (const std::string& column : list.columns) columns.add(column);
  json::Array rows;
  for (const Checklist::Row& row : list.rows) {
    json::Array checks;
    for (const Check& check : row.checks)
      checks.add(json::Object().add("status", name_of(check.status)).add("detail", check.detail));
    rows.add(json::Object().add("row", row.label).add("title", row.title).add("checks", checks));
  }
  Status result = list.count(Status::unknown) > 0 ? Status::unknown : Status::passed;
  if (list.count(Status::failed) > 0) result = Status::failed;
  object.add("result", name_of(result)).add("columns", columns).add("checklist", rows);
}

}  // namespace tooltrace::report
