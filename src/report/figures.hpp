// What the reports of `matrix` and `compare` have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "experiment/statistics.hpp"
#include "json/write.hpp"
#include "report/table.hpp"

namespace tooltrace::report {

std::string percent(double share);
std::string out_of(experiment::Rate rate);
std::string p_text(double p);
std::string real(double number);
json::Object rate_json(experiment::Rate rate);
std::string tables_and_lines(std::initializer_list<Table> tables, const std::vector<std::string>& lines,
                             std::string_view format, const Terminal& terminal);
json::Array list_of(const std::vector<std::string>& texts);

}  // namespace tooltrace::report
