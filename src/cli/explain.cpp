#include <fmt/core.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "diagnosis/known_faults.hpp"
#include "report/table.hpp"
#include "support/error.hpp"

namespace tooltrace::cli {
namespace {

using diagnosis::KnownFault;
using diagnosis::report_url;

struct ExplainFlags {
  std::string code;
  bool markdown = false;
};

std::string entry_text(const diagnosis::CatalogEntry& entry, bool with_reports) {
  const report::Terminal terminal = report::Terminal::of(STDOUT_FILENO);
  std::string text = terminal.paint(report::Ink::bold, entry.code) + "\n" + terminal.wrap("  ", entry.meaning) +
                     terminal.wrap("  next   ", entry.next);
  for (const KnownFault& fault : diagnosis::known_faults()) {
    if (!with_reports || describe(fault.code).code != entry.code) continue;
    text += terminal.wrap("  known  ", fmt::format("{} ({}; server: {}): {}{}{}", fault.title, fault.state,
                                                   fault.scope(), report_url(fault.report),
                                                   fault.fix.empty() ? "" : ", changed by ", report_url(fault.fix)));
  }
  return text;
}

std::string link(std::string_view path) { return path.empty() ? "" : fmt::format("[{}]({})", path, report_url(path)); }

std::string markdown(const std::string& code) {
  report::Table findings{{"code", "meaning", "next experiment"}};
  for (const diagnosis::CatalogEntry& entry : diagnosis::catalog()) {
    if (code.empty() || entry.code == code)
      findings.rows.push_back({fmt::format("`{}`", entry.code), std::string(entry.meaning), std::string(entry.next)});
  }
  report::Table known{{"finding", "server", "known fault", "report", "state", "change"}};
  for (const KnownFault& fault : diagnosis::known_faults()) {
    const std::string_view own = describe(fault.code).code;
    if (code.empty() || own == code)
      known.rows.push_back({fmt::format("`{}`", own), fault.scope(), std::string(fault.title), link(fault.report),
                            std::string(fault.state), link(fault.fix)});
  }
  return findings.own_markdown() + (known.rows.empty() ? "" : "\n## Known faults\n\n" + known.own_markdown());
}

int explain(const ExplainFlags& flags) {
  if (!flags.code.empty() && !diagnosis::code_named(flags.code))
    throw Error(fmt::format("no finding has the code \"{}\". tooltrace explain lists them", flags.code));
  if (flags.markdown) {
    write_output(markdown(flags.code));
    return 0;
  }
  for (const diagnosis::CatalogEntry& entry : diagnosis::catalog()) {
    if (flags.code.empty() || entry.code == flags.code) write_output(entry_text(entry, !flags.code.empty()));
  }
  return 0;
}

}  // namespace

Command explain_command() {
  auto flags = std::make_shared<ExplainFlags>();
  return {.name = "explain",
          .summary = "Say what a finding means, and which public reports show it",
          .example = "tooltrace explain reasoning-missing",
          .options = {{"code", &flags->code, "CODE", "A finding's code (default: all of them)"},
                      {"--markdown", &flags->markdown, "", "Print Markdown tables", true}},
          .run = [flags] { return explain(*flags); }};
}

}  // namespace tooltrace::cli
