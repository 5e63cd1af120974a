#include "report/excerpt.hpp"

#include <fmt/format.h>

#include <vector>

#include "json/string.hpp"
#include "json/value.hpp"
#include "report/table.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"

namespace tooltrace::report {
namespace {

/// The end of a history is where a call is lost, so more of that stays.
std::string list_lines(json::Value list, std::size_t limit) {
  std::vector<std::string> items;
  for (const json::Value item : list.items()) items.push_back(abridge(trace::on_one_line(item), limit / 2));
  std::size_t size = items.front().size();
  std::size_t first_kept = items.size();
  while (first_kept > 1 && (first_kept == items.size() || size + items[first_kept - 1].size() < limit))
    size += items[--first_kept].size() + 6;
  if (first_kept > 1) {
    items[1] = json::quote(fmt::format("… {} more", first_kept - 1));
    items.erase(items.begin() + 2, items.begin() + static_cast<std::ptrdiff_t>(first_kept));
  }
  return fmt::format("[\n    {}\n  ]", fmt::join(items, ",\n    "));
}

}  // namespace

std::string excerpt(std::string_view body, std::size_t limit) {
  const json::Document document(body);
  if (!document.root().is_object()) return abridge(body, limit);
  std::vector<std::string> lines;
  for (const json::Member member : document.root().members()) {
    const bool is_list = member.value.at(0).is_object();
    lines.push_back(fmt::format(
        "  {}: {}", member.key.raw(),
        is_list ? list_lines(member.value, limit * 2 / 5) : abridge(trace::on_one_line(member.value), limit / 4)));
  }
  return abridge(fmt::format("{{\n{}\n}}", fmt::join(lines, ",\n")), limit);
}

std::string folded(std::string_view title, std::string_view text, std::string_view language) {
  std::string summary = visible(title);
  replace_all(summary, "&", "&amp;");
  replace_all(summary, "<", "&lt;");
  return fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", summary, markdown_block(text, language));
}

}  // namespace tooltrace::report
