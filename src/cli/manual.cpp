// The manual page and the shells' completions, from the same data as --help.
#include <fmt/core.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.hpp"
#include "cli/io.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"

namespace tooltrace::cli {
namespace {

/// A command with the words that lead to it, such as "traces list". The program itself has none.
struct Entry {
  std::string words;
  const Command* command;
};

void list_entries(const Command& command, const std::string& words, std::vector<Entry>& entries) {
  entries.push_back({words, &command});
  for (const Command& inner : command.subcommands)
    list_entries(inner, std::string(trim(words + " " + inner.name)), entries);
}

bool is_flag(const Option& option) { return option.name.starts_with("--"); }
std::string_view first_name(const Option& option) { return split(option.name, ',')[0]; }

std::string roff(std::string text) {
  for (const auto& [from, to] : {std::pair("\\", "\\e"), {"-", "\\-"}, {"…", "..."}}) replace_all(text, from, to);
  return "\\&" + text + "\n";
}

std::string manual_page(const std::vector<Entry>& entries) {
  std::string page = fmt::format(
      ".TH TOOLTRACE 1 \"\" \"tooltrace {}\"\n.nh\n.ad l\n.SH NAME\ntooltrace \\- find where a DeepSeek V4 tool call "
      "was lost\n"
      ".SH SYNOPSIS\n.B tooltrace\n.I command\n[flags]\n.SH DESCRIPTION\n{}.PP\n{}.SH COMMANDS\n",
      TOOLTRACE_VERSION, roff(std::string(kPurpose)), roff(std::string(kOnFlags)));
  for (const auto& [words, command] : entries) {
    if (!command->run) continue;
    page += fmt::format(".SS {}\n{}", words, roff(command->summary + "."));
    for (const Option& option : command->options)
      page += fmt::format(".TP\n.B {}{}",
                          roff(fmt::format("{} {}", is_flag(option) ? first_name(option) : "", option.placeholder)),
                          roff(option.help));
    for (const std::string_view line : split(command->example, '\n'))
      page += ".PP\n" + roff(fmt::format("$ {}", trim(line)));
  }
  return page +
         ".SH EXIT STATUS\nA diagnosis gives 0 if healthy, 1 if broken and 3 if inconclusive. A wrong command or an "
         "unreadable file gives 2.\n"
         ".SH FILES\n.TP\n~/.local/state/tooltrace/traces.db\nThe default store. It holds your prompts in clear.\n"
         ".SH SEE ALSO\nThe manual in share/doc/tooltrace.\n";
}

std::string bash_completion(const std::vector<Entry>& entries) {
  std::string cases;
  // The longest match has to come first.
  for (const auto& [words, command] : std::vector(entries.rbegin(), entries.rend())) {
    std::string offered;
    for (const Command& inner : command->subcommands) offered += inner.name + " ";
    std::string flags = command->run ? "--help --config" : "--help";
    for (const Option& option : command->options)
      flags += is_flag(option) ? fmt::format(" {}", first_name(option)) : "";
    cases +=
        fmt::format("    '{}'*) commands='{}' flags='{}' ;;\n", words.empty() ? "" : words + " ", trim(offered), flags);
  }
  return fmt::format(R"~(_tooltrace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} commands flags
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $word == -* ]] && commands=$flags
  COMPREPLY=($(compgen -W "$commands" -- "$word"))
}}
complete -o default -F _tooltrace tooltrace
)~",
                     cases);
}

std::string zsh_specifications(const Command& command) {
  std::string text;
  for (const Option& option : command.options) {
    std::string help = option.help;
    for (const auto& [from, to] : {std::pair("[", "\\["), {"]", "\\]"}}) replace_all(help, from, to);
    const bool takes_path = contains(option.placeholder, "FILE") || contains(option.placeholder, "DIR") ||
                            contains(option.placeholder, "PATH");
    const std::string_view value = takes_path ? ":path:_files" : ":value: ";
    if (is_flag(option))
      text +=
          " " + shell_word(fmt::format("*{}[{}]{}", first_name(option), help, option.placeholder.empty() ? "" : value));
  }
  return text;
}

std::string zsh_completion(const std::vector<Entry>& entries) {
  std::string cases;
  for (const auto& [words, command] : std::vector(entries.rbegin(), entries.rend())) {
    std::string offered;
    for (const Command& inner : command->subcommands) offered += " " + shell_word(inner.name + ":" + inner.summary);
    const auto depth = split(words, ' ').size();
    cases +=
        fmt::format("  '{}'*) {} ;;\n", words.empty() ? "" : words + " ",
                    command->run ? fmt::format("shift {0} words; (( CURRENT -= {0} )); _arguments{1} '*:file:_files'",
                                               depth, zsh_specifications(*command))
                                 : fmt::format("commands=({} ); _describe command commands", offered));
  }
  return fmt::format("#compdef tooltrace\nlocal -a commands\ncase \"${{words[2,CURRENT-1]}} \" in\n{}esac\n", cases);
}

int manual(const std::string& kind) {
  const Command program{.subcommands = all_commands()};
  std::vector<Entry> entries;
  list_entries(program, "", entries);
  if (kind == "man") {
    write_output(manual_page(entries));
  } else if (kind == "bash" || kind == "zsh") {
    write_output(kind == "bash" ? bash_completion(entries) : zsh_completion(entries));
  } else {
    throw Error("say what to print: man, bash or zsh");
  }
  return 0;
}

}  // namespace

Command manual_command() {
  auto kind = std::make_shared<std::string>();
  return {.name = "manual",
          .summary = "Print the manual page, or the completions for a shell",
          .example = "tooltrace manual bash > tooltrace.bash",
          .options = {{"kind", kind.get(), "man|bash|zsh", "What to print"}},
          .run = [kind] { return manual(*kind); }};
}

}  // namespace tooltrace::cli
