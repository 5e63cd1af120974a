// The scanner finds the same blocks however the text arrives, and what recovery would run has JSON for its arguments.
#include "dsml/scanner.hpp"
#include "dsml/strict_parser.hpp"
#include "dsml/written.hpp"
#include "target.hpp"

namespace tooltrace::fuzz {

void check(std::string_view input) {
  static const Toolset kTools(
      R"([{"name":"read","parameters":{"type":"object","properties":{"path":{"type":"string"}}}}])");
  for (const bool thinking : {false, true}) {
    dsml::Scanner in_steps(thinking);
    for (std::size_t size = 0; size < input.size(); size += step_for(input)) in_steps.advance(input.substr(0, size));
    in_steps.finish(input);
    dsml::Scanner at_once(thinking);
    at_once.finish(input);
    require(in_steps.blocks() == at_once.blocks());
    dsml::read_completion(input, thinking, kTools);
    for (const dsml::Dialect& dialect : dsml::dialects()) dsml::parse_strictly(input, dialect, thinking);
  }
  for (const dsml::WrittenCall& written :
       dsml::read_recoverable("", input, kTools, dsml::RequestEchoes(Request{})).calls)
    require(!json::Document(written.call.json()).error());
}

}  // namespace tooltrace::fuzz
