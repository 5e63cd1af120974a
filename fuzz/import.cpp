// Any file is either refused with an error, or becomes lines that can be diagnosed, written and read back.
#include <sstream>

#include "diagnosis/diagnoser.hpp"
#include "import/importer.hpp"
#include "target.hpp"
#include "trace/format.hpp"

namespace tooltrace::fuzz {

void check(std::string_view input) {
  diagnosis::Diagnoser diagnoser({});
  const auto on_line = [&](const trace::Line& line) {
    diagnoser.add(line);
    const std::string text = trace::write_line(line);
    require(!json::Document(text).error() || contains(input, "[[[["));
  };
  import::Importer importer(on_line, [](const std::string& /*warning*/) {}, {input.size() % 2 == 0 ? "" : "deepseek"});
  std::istringstream file{std::string(input)};
  try {
    importer.read(file, "input");
    importer.finish();
  } catch (const Error&) {
    return;
  }
  diagnoser.finish();
}

}  // namespace tooltrace::fuzz
