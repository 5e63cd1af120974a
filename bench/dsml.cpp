// Times the DSML code on the files of a folder. A file's name starts with what to do: scan, parse or encode.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "dsml/encoder.hpp"
#include "dsml/scanner.hpp"
#include "dsml/strict_parser.hpp"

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

void time_file(benchmark::State& state, const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string name = file.filename();
  auto* work = name.starts_with("scan") ? scan_in_pieces : parse;
  if (name.starts_with("encode")) work = encode;
  while (state.KeepRunning()) {
    if (!work(text.view())) state.SkipWithError("the input was not understood");
  }
}

}  // namespace
}  // namespace tooltrace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) return 2;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
    benchmark::RegisterBenchmark(entry.path().filename().c_str(), tooltrace::time_file, entry.path());
  }
  benchmark::RunSpecifiedBenchmarks();
}
