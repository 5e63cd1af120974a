// The standard streams and the user's files.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

#include "import/assembler.hpp"
#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::cli {

/// These two throw `Error` if standard output cannot be written.
void write_output(std::string_view text);
void flush_output();

void write_error(std::string_view text);
/// As the user typed it, for commands that can be pasted.
std::string& program_name();

/// One line on standard error, after the program's name.
void tell(std::string_view message);

/// `-` is standard input. Throws `Error` with the cause if the file cannot be opened.
void with_input(const std::string& path, const std::function<void(std::istream&, std::string_view name)>& read);
/// Without any byte order mark.
std::string read_text_file(const std::string& path);
void read_json_file(const std::string& path, const std::function<void(json::Value)>& on_value);
/// Files and folders of any kind that `diagnose` reads.
void read_inputs(const std::vector<std::string>& paths, const std::function<void(trace::Line)>& on_line,
                 const import::Options& options = {});

}  // namespace tooltrace::cli
