#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <string>

#include "artifact/identity.hpp"
#include "cli/io.hpp"
#include "cli/output_flags.hpp"

namespace tooltrace::cli {
namespace {

int describe_artifact(const std::string& path) {
  if (path.empty()) throw Error("name a GGUF file or a model's folder");
  const artifact::Identity identity = artifact::identify(path, [](std::uint64_t done, std::uint64_t total) {
    show_progress(fmt::format("{} {:.1f} of {:.1f} GB hashed", progress_bar(done, total),
                              static_cast<double>(done) / 1e9, static_cast<double>(total) / 1e9));
  });
  show_progress("");
  for (const std::string& warning : identity.warnings) tell("warning: " + warning);
  write_output(identity.line + "\n");
  return 0;
}

}  // namespace

Command artifact_command() {
  struct Flags {
    std::string path;
    bool json = false;
  };
  auto flags = std::make_shared<Flags>();
  return {.name = "artifact",
          .summary = "Print a model's identity as an environment line, and warn of what stops a load or a call",
          .example = "tooltrace artifact model.gguf > model.json   # then: --environment model.json",
          .options = {{"path", &flags->path, "PATH", "A GGUF file, any part of a split one, or a model's folder"},
                      {"--json", &flags->json, "", "The line is always JSON"}},
          .run = [flags] { return describe_artifact(flags->path); }};
}

}  // namespace tooltrace::cli
