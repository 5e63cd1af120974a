#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <set>
#include <span>
#include <sstream>

#include "cli/command.hpp"
#include "cli/io.hpp"

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace tooltrace::cli {
namespace {

std::string variable_for(const Option& option) {
  std::string name = "TOOLTRACE_" + option.name.substr(2);
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

class CommandLine {
 public:
  explicit CommandLine(const std::vector<Command>& commands) : app_(std::string(kPurpose), "tooltrace") {
    app_.set_version_flag("--version", "tooltrace " TOOLTRACE_VERSION);
    app_.footer(fmt::format(
        "{}\n\nExample:\n  tooltrace demo\n  tooltrace run --upstream http://127.0.0.1:8000 -- claude", kOnFlags));
    app_.require_subcommand(0, 1);
    for (const Command& command : commands) add(app_, command);
  }

  int run(int argc, const char* const* argv) {
    try {
      app_.parse(take_rest_of_line({argv, argv + argc}), argv);
      const auto found = commands_.find(&chosen());
      if (found == commands_.end()) {
        write_error(app_.help());
        return kUsageError;
      }
      fill_in(*found->second.first, *found->second.second);
      return found->second.second->run();
    } catch (const CLI::ExtrasError&) {
      throw Error(advice_on_extra_word());
    } catch (const CLI::ParseError& failure) {
      if (failure.get_exit_code() == 0) return app_.exit(failure);
      throw Error(fmt::format("{}. See --help", failure.what()));
    }
  }

 private:
  [[nodiscard]] const CLI::App& chosen() const {
    const CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  [[nodiscard]] std::string advice_on_extra_word() const {
    const CLI::App& app = chosen();
    const std::string word = app_.remaining(true).at(0);
    const std::string complaint = fmt::format("{} does not expect \"{}\"", app.get_name(), word);
    if (rests_.contains(app.get_name()) && !word.starts_with('-'))
      return complaint + ". Put -- before the agent's command";
    std::vector<std::string> names;
    for (const CLI::App* inner : app.get_subcommands({})) names.push_back(inner->get_name());
    for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
    const auto shared_start = [&](const std::string& name) {
      return std::ranges::mismatch(name, word).in1 - name.begin();
    };
    const std::string nearest = std::ranges::max(names, {}, shared_start);
    if (shared_start(nearest) >= (word.starts_with("--") ? 6 : 3))
      return fmt::format("{}. Did you mean {}?", complaint, nearest);
    return fmt::format("{}. See --help{}", complaint, word == "--upstream" ? ": a URL may stand alone" : "");
  }

  /// Gives how many words are left to parse. The library would split an agent's argument that is in brackets.
  int take_rest_of_line(std::span<const char* const> words) {
    const auto found = rests_.find(words.size() > 1 ? words[1] : "");
    const auto mark = std::ranges::find(words, std::string_view("--"));
    if (found == rests_.end() || mark == words.end()) return static_cast<int>(words.size());
    found->second->assign(mark + 1, words.end());
    return static_cast<int>(mark - words.begin());
  }

  void add(CLI::App& parent, const Command& command) {
    CLI::App& app = *parent.add_subcommand(command.name, command.summary);
    app.footer(command.example.empty() ? "" : "Example:\n  " + command.example);
    for (const Command& subcommand : command.subcommands) add(app, subcommand);
    for (const Option& option : command.options) add(app, option);
    if (command.rest_of_line != nullptr) rests_[command.name] = command.rest_of_line;
    if (!command.run) return;
    app.add_option("--config", config_, "A TOML file of flags, such as upstream = \"http://127.0.0.1:8000\"")
        ->type_name("FILE");
    commands_.emplace(&app, std::pair(&app, &command));
  }

  void add(CLI::App& app, const Option& option) {
    const bool is_flag = option.name.starts_with("--");
    if (is_flag && !option.command_line_only) settings_.insert(option.name.substr(2));
    if (bool* const* flag = std::get_if<bool*>(&option.target)) {
      app.add_flag(option.name, **flag, option.help);
      return;
    }
    CLI::Option* const added =
        std::visit([&](auto* target) { return app.add_option(option.name, *target, option.help); }, option.target);
    added->type_name(option.placeholder);
    if (is_flag && std::holds_alternative<std::vector<std::string>*>(option.target))
      added->allow_extra_args(false)->delimiter(',');
  }

  [[nodiscard]] std::map<std::string, std::vector<std::string>> read_config() const {
    const std::string path = config_.empty() ? environment_variable("TOOLTRACE_CONFIG") : config_;
    std::map<std::string, std::vector<std::string>> values;
    if (path.empty()) return values;
    std::istringstream text(read_text_file(path));
    for (CLI::ConfigItem& item : CLI::ConfigTOML().from_config(text)) {
      std::ranges::replace(item.name, '_', '-');
      if (!item.parents.empty())
        throw Error(fmt::format("{}: settings stand at the top of the file, not under [{}]", path, item.parents[0]));
      if (!settings_.contains(item.name))
        throw Error(fmt::format("{}: no command has a setting \"{}\"", path, abridge(item.name, 40)));
      values[item.name] = std::move(item.inputs);
    }
    return values;
  }

  /// The command line comes first, then the environment, then the file.
  void fill_in(CLI::App& app, const Command& command) const {
    std::map<std::string, std::vector<std::string>> config = read_config();
    for (const Option& option : command.options) {
      if (!option.name.starts_with("--") || option.command_line_only) continue;
      CLI::Option* const parsed = app.get_option(option.name);
      if (parsed->count() > 0) continue;
      const std::string variable = environment_variable(variable_for(option));
      const std::vector<std::string> values = variable.empty() ? config[option.name.substr(2)] : std::vector{variable};
      if (values.empty()) continue;
      parsed->add_result(values)->run_callback();
    }
  }

  CLI::App app_;
  std::string config_;
  std::set<std::string> settings_;
  std::map<std::string, std::vector<std::string>*> rests_;
  std::map<const CLI::App*, std::pair<CLI::App*, const Command*>> commands_;
};

}  // namespace

std::vector<Command> all_commands() {
  return {demo_command(),  run_command(),    serve_command(),   diagnose_command(), explain_command(),
          view_command(),  bundle_command(), traces_command(),  probe_command(),    replay_command(),
          repro_command(), matrix_command(), compare_command(), artifact_command(), simulate_command(),
          dsml_command(),  manual_command()};
}

int main(int argc, const char* const* argv) {
  try {
    if (argc > 0) program_name() = shell_word(argv[0]);
    const std::vector<Command> commands = all_commands();
    const int status = CommandLine(commands).run(argc, argv);
    flush_output();
    return status;
  } catch (const std::exception& failure) {
    tell(failure.what());
    return kUsageError;
  }
}

}  // namespace tooltrace::cli
