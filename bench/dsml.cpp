// Times the DSML code on one file. dsml.py makes the files.
#include <benchmark/benchmark.h>

#include <fstream>
#include <sstream>

#include "dsml/encoder.hpp"
#include "dsml/scanner.hpp"
#include "dsml/strict_parser.hpp"
#include "support/environment.hpp"

namespace tooltrace {
namespace {

const dsml::Dialect& dialect() { return dsml::dialect_named(dsml::kDefaultDialect); }

bool scan_in_pieces(std::string_view text) {
  constexpr std::size_t kPiece = 4;
  dsml::Scanner scanner(true);
  std::string so_far;
  for (std::size_t at = 0; at < text.size(); at += kPiece) scanner.advance(so_far += text.substr(at, kPiece));
  scanner.finish(so_far);
  return scanner.blocks().size() == 1;
}

bool parse(std::string_view text) { return !dsml::parse_strictly(text, dialect(), true).message.calls.empty(); }

bool encode(std::string_view text) {
  const json::Document request(text);
  return dsml::encode(request.root(), dialect(), true).prompt.size() > text.size() / 2;
}

/// The input is in the variable BENCH_FILE.
void time_file(benchmark::State& state, bool (*work)(std::string_view)) {
  std::ostringstream text;
  text << std::ifstream(environment_variable("BENCH_FILE"), std::ios::binary).rdbuf();
  while (state.KeepRunning()) {
    if (!work(text.view())) state.SkipWithError("the input was not understood");
  }
}

// NOLINTBEGIN: the library's own macros.
BENCHMARK_CAPTURE(time_file, scan, scan_in_pieces);
BENCHMARK_CAPTURE(time_file, parse, parse);
BENCHMARK_CAPTURE(time_file, encode, encode);
// NOLINTEND

}  // namespace
}  // namespace tooltrace
