#include "cli/io.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "import/importer.hpp"
#include "import/turn_order.hpp"
#include "support/compressed_log.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "trace/format.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::cli {
namespace {

[[noreturn]] void fail(std::string_view subject) {
  throw Error(fmt::format("{}: {}", subject, std::generic_category().message(errno)));
}

void warn(const std::string& warning) { tell("warning: " + warning); }

void import_file(import::Importer& importer, const std::string& path) {
  with_input(path, [&](std::istream& input, std::string_view name) {
    const bool is_compressed = is_compressed_log(path);
    std::istringstream unpacked(is_compressed ? decompress_log(read_text_file(path)) : "");
    importer.read(is_compressed ? unpacked : input, name);
  });
}

}  // namespace

void write_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail("standard output");
}

void flush_output() {
  if (std::fflush(stdout) != 0) fail("standard output");
}

void write_error(std::string_view text) { std::ignore = std::fwrite(text.data(), 1, text.size(), stderr); }

std::string& program_name() {
  static std::string name = "tooltrace";
  return name;
}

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
  std::ostringstream buffer;
  with_input(path, [&](std::istream& input, std::string_view /*name*/) { buffer << input.rdbuf(); });
  return std::string(without_byte_order_mark(buffer.view()));
}

void read_json_file(const std::string& path, const std::function<void(json::Value)>& on_value) {
  with_input(path,
             [&](std::istream& input, std::string_view name) { trace::read_json_lines(input, name, on_value, warn); });
}

void read_inputs(const std::vector<std::string>& paths, const std::function<void(trace::Line)>& on_line,
                 const import::Options& options) {
  import::Importer importer(on_line, warn, options);
  std::vector<std::filesystem::path> files(paths.begin(), paths.end());
  import::sort_requests_and_answers(files);
  for (const std::filesystem::path& path : files) {
    const bool is_folder = std::filesystem::is_directory(path);
    for (const std::filesystem::path& file : is_folder ? import::files_in(path) : std::vector{path}) {
      try {
        import_file(importer, file);
      } catch (const import::Unrecognised& failure) {
        if (!is_folder && paths.size() == 1) throw;
        warn(fmt::format("left out: {}", failure.what()));
      }
    }
  }
  importer.finish();
}

}  // namespace tooltrace::cli
