#pragma once

#include <string>
#include <string_view>

#include "experiment/checklist.hpp"
#include "json/write.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

std::string checklist_text(const experiment::Checklist& list, const Terminal& terminal);
std::string checklist_markdown(const experiment::Checklist& list);
std::string checklist_junit(const experiment::Checklist& list, std::string_view suite);
/// Adds `result`, `columns` and `checklist`.
void add_checklist(json::Object& object, const experiment::Checklist& list);

}  // namespace tooltrace::report
