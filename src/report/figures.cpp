#include "report/figures.hpp"

#include <fmt/core.h>

namespace tooltrace::report {

using experiment::Rate;

std::string percent(double share) { return fmt::format("{:.0f}%", share * 100); }
std::string out_of(Rate rate) { return fmt::format("{}/{}", rate.count, rate.total); }
std::string p_text(double p) { return p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p); }
std::string real(double number) { return fmt::format("{:.6g}", number); }

json::Object rate_json(Rate rate) {
  const auto [low, high] = interval_of(rate);
  return json::Object()
      .add("count", rate.count)
      .add("total", rate.total)
      .add("rate", json::Raw{real(rate.share())})
      .add("low", json::Raw{real(low)})
      .add("high", json::Raw{real(high)});
}

std::string tables_and_lines(std::initializer_list<Table> tables, const std::vector<std::string>& lines,
                             std::string_view format, const Terminal& terminal) {
  std::string text;
  for (const Table& table : tables) text += (format == "markdown" ? table.markdown() : table.text(terminal)) + "\n";
  for (const std::string& line : lines)
    text += format == "markdown" ? "- " + markdown_text(line) + "\n" : terminal.wrap("· ", line);
  return text;
}

json::Array list_of(const std::vector<std::string>& texts) {
  json::Array list;
  for (const std::string& text : texts) list.add(text);
  return list;
}

}  // namespace tooltrace::report
