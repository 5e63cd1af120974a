// What an experiment's requests got.
#pragma once

#include <string>

#include "experiment/probe.hpp"
#include "json/write.hpp"
#include "report/terminal.hpp"

namespace tooltrace::report {

json::Object trial_json(const experiment::Trial& trial);
json::Object probed_json(const experiment::Probed& probed);

/// The raw completion, the parsed answer and the verdict of each, side by side.
std::string trials_text(const experiment::Trial& original, const experiment::Trial& replay, const Terminal& terminal);

}  // namespace tooltrace::report
