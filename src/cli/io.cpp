#include "cli/io.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "support/error.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::cli {
namespace {

[[noreturn]] void fail(std::string_view subject) {
  throw Error(fmt::format("{}: {}", subject, std::generic_category().message(errno)));
}

}  // namespace

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail("standard output");
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail("standard output");
}

void write_error(std::string_view text) { std::ignore = std::fwrite(text.data(), 1, text.size(), stderr); }

void tell(std::string_view message) { write_error(fmt::format("tooltrace: {}\n", visible(message))); }

void with_input(const std::string& path, const std::function<void(std::istream&, std::string_view name)>& read) {
  if (path == "-") {
    read(std::cin, "standard input");
    return;
  }
  if (std::filesystem::is_directory(path)) throw Error(fmt::format("{}: it is a folder, not a file", path));
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(path);
  read(file, path);
}

std::string read_text_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  std::ostringstream buffer;
  with_input(path, [&](std::istream& input, std::string_view /*name*/) { buffer << input.rdbuf(); });
  std::string text = std::move(buffer).str();
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

void read_trace_file(const std::string& path, const std::function<void(trace::Line)>& on_line) {
  with_input(path, [&](std::istream& input, std::string_view name) {
    trace::read_json_lines(
        input, name, [&](json::Value value) { on_line(trace::read_line(value)); },
        [](const std::string& warning) { tell("warning: " + warning); });
  });
}

}  // namespace tooltrace::cli
