#include "kit/files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "support/crypto.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "trace/format.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::kit {

fs::path source_dir() { return SOURCE_DIR; }
fs::path program() {
  const std::string other = environment_variable("PROGRAM_UNDER_TEST");
  return other.empty() ? fs::path(BINARY_DIR) / "tooltrace" : fs::path(other);
}
fs::path shared_dir() { return source_dir().parent_path() / "shared"; }

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const fs::path& path, std::string_view bytes) { std::ofstream(path, std::ios::binary) << bytes; }

std::vector<trace::Line> parse_trace(const std::string& text) {
  std::vector<trace::Line> lines;
  std::istringstream input(text);
  trace::read_json_lines(
      input, "trace", [&](json::Value value) { lines.push_back(trace::read_line(value)); },
      [](const std::string& warning) { throw Error(warning); });
  return lines;
}

std::vector<fs::path> traces_in(const fs::path& folder) {
  std::vector<fs::path> found;
  if (!fs::exists(folder)) return found;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".jsonl" && path.stem() != "expected" && !path.stem().has_extension())
      found.push_back(path);
  }
  std::ranges::sort(found);
  return found;
}

std::vector<fs::path> all_traces() {
  std::vector<fs::path> all;
  for (const fs::path& folder :
       {source_dir() / "tests/data/cases", shared_dir() / "captures", shared_dir() / "scripted-model/traces"}) {
    std::ranges::copy(traces_in(folder), std::back_inserter(all));
  }
  return all;
}

TempDir::TempDir() : path_(fs::temp_directory_path() / ("tooltrace-test-" + random_token(12))) {
  fs::create_directory(path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tooltrace::kit
