// The values that several commands take, read and checked.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "trace/line.hpp"

namespace tooltrace::cli {

/// The key in this variable. Throws `Error`.
std::string read_key(const std::string& variable);

/// The token in this variable, or nothing if it is not set. Throws `Error` for one that could be guessed.
std::string read_token(const std::string& variable);
/// These accept an empty value, and throw `Error` for a wrong one.
void require_known_server(const std::string& name);
void require_certificates(const std::string& path);

Option environment_option(std::vector<std::string>& files);
std::vector<trace::Note> read_environment(const std::vector<std::string>& files);

}  // namespace tooltrace::cli
