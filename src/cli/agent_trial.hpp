#pragma once

#include <string>
#include <vector>

#include "gateway/options.hpp"

namespace tooltrace::cli {

/// Runs the shell words of `command` under `tooltrace run`, with no input and its output thrown away. Gives what it
/// recorded, which is added to the store too. Throws `Error` if it cannot be started.
std::vector<trace::Line> run_agent_once(const std::string& command, const gateway::Options& target,
                                        const std::string& key_variable, const std::string& model,
                                        std::size_t most_requests);

}  // namespace tooltrace::cli
