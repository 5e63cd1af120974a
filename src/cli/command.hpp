// Commands as plain data, so that only one file has to compile the command-line library.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tooltrace::cli {

inline constexpr int kUsageError = 2;
inline constexpr std::string_view kPurpose =
    "Finds where a DeepSeek V4 tool call was lost: request, runtime, model, parser, harness or history.";
inline constexpr std::string_view kOnFlags =
    "A flag can also come from TOOLTRACE_NAME, or from the TOML file of --config.";

struct Option {
  /// `--name` for a flag, which can also come from `TOOLTRACE_NAME` or the configuration file. Otherwise a positional.
  std::string name;
  std::variant<bool*, std::int64_t*, std::string*, std::vector<std::string>*> target;
  /// What stands for the value in the help.
  std::string placeholder;
  std::string help;
  /// It says what to do this once, so it is never taken from the environment or the file.
  bool command_line_only = false;
};

template <typename... Lists>
std::vector<Option> joined(std::vector<Option> first, const Lists&... others) {
  (first.insert(first.end(), others.begin(), others.end()), ...);
  return first;
}

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  /// Gives the exit status, or throws `Error`. It owns what the options point to.
  std::function<int()> run;
  std::vector<Command> subcommands;
  /// If set, it takes all the words after `--`, exactly.
  std::vector<std::string>* rest_of_line = nullptr;
};

Command demo_command();
Command probe_command();
Command replay_command();
Command repro_command();
Command matrix_command();
Command compare_command();
Command artifact_command();
Command run_command();
Command serve_command();
Command diagnose_command();
Command explain_command();
Command traces_command();
Command view_command();
Command bundle_command();
Command simulate_command();
Command dsml_command();
Command manual_command();
std::vector<Command> all_commands();

Option dialect_option(std::string& target);

int main(int argc, const char* const* argv);

}  // namespace tooltrace::cli
