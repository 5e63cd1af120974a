#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "diagnosis/finding.hpp"
#include "report/terminal.hpp"
#include "support/error.hpp"

namespace tooltrace::cli {
namespace {

struct Flags {
  std::string code;
  bool markdown = false;
};

int explain(const Flags& flags) {
  const report::Terminal terminal = report::Terminal::of(STDOUT_FILENO);
  const auto is_wanted = [&](const diagnosis::CatalogEntry& entry) {
    return flags.code.empty() || entry.code == flags.code;
  };
  if (std::ranges::none_of(diagnosis::catalog(), is_wanted)) {
    throw Error(fmt::format("no finding has the code \"{}\". tooltrace explain lists them", flags.code));
  }
  if (flags.markdown) write_output("| code | meaning | next experiment |\n|---|---|---|\n");
  for (const diagnosis::CatalogEntry& entry : diagnosis::catalog()) {
    if (!is_wanted(entry)) continue;
    if (flags.markdown) {
      write_output(fmt::format("| `{}` | {} | {} |\n", entry.code, entry.meaning, entry.next));
    } else {
      write_output(terminal.paint(report::Ink::bold, entry.code) + "\n" + terminal.wrap("  ", entry.meaning) +
                   terminal.wrap("  next  ", entry.next));
    }
  }
  return 0;
}

}  // namespace

Command explain_command() {
  auto flags = std::make_shared<Flags>();
  return {.name = "explain",
          .summary = "Say what a finding means",
          .example = "tooltrace explain reasoning-missing",
          .options = {{"code", &flags->code, "CODE", "A finding's code (default: all of them)"},
                      {"--markdown", &flags->markdown, "", "Print a Markdown table", true}},
          .run = [flags] { return explain(*flags); }};
}

}  // namespace tooltrace::cli
