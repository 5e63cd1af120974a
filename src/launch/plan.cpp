#include "launch/plan.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "json/write.hpp"
#include "launch/settings.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace tooltrace::launch {
namespace {

/// Programs that take another as an argument.
constexpr std::array<std::string_view, 12> kStarters = {"npx", "bunx", "pnpx", "pnpm", "npm",     "yarn",
                                                        "bun", "node", "env",  "nice", "timeout", "time"};

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_named(const Recipe& recipe, std::string_view word) {
  return base_name(word) == recipe.name || word.substr(0, word.find('@', 1)) == recipe.package;
}

/// Gives the recipe, and which word is the agent.
std::pair<const Recipe*, std::size_t> recognise(const std::vector<std::string>& words, std::string_view agent) {
  const auto chosen = std::ranges::find(recipes(), agent, &Recipe::name);
  if (!agent.empty() && chosen == recipes().end())
    throw Error("--agent must be claude, codex, opencode, qwen, pi or dsh");
  const bool has_starter = std::ranges::count(kStarters, base_name(words[0])) > 0;
  for (std::size_t at = 0; at < (has_starter || !agent.empty() ? words.size() : 1); ++at) {
    for (const Recipe& recipe : recipes()) {
      if (is_named(recipe, words[at]) && (agent.empty() || agent == recipe.name)) return {&recipe, at};
    }
    // What follows a script is the script's.
    if (agent.empty() && at > 0 && contains(base_name(words[at]), ".") && !contains(words[at], "=")) break;
  }
  return {agent.empty() ? &generic_recipe() : &*chosen, 0};
}

class Planner {
 public:
  Planner(Command command, std::string_view agent, const Target& target)
      : command_(std::move(command)), target_(target) {
    std::tie(recipe_, program_) = recognise(command_.words, agent);
  }

  Plan plan() && {
    const bool names_model = choose_model();
    const bool output_is_events = std::ranges::any_of(command_.words, [this](std::string_view word) {
      return std::ranges::count(recipe_->event_output_words, word.substr(word.find('=') + 1)) > 0;
    });
    const std::filesystem::path event_folder =
        recipe_->session_logs.empty() ? target_.folder / "events" : path(recipe_->session_logs);
    std::filesystem::create_directory(target_.folder / "events");
    for (const File& file : recipe_->files) write(file.name, text_of(file));
    if (!recipe_->overlay.json.empty()) lay_over(names_model ? recipe_->naming_model.settings : "");
    add(recipe_->always);
    if (names_model) add(recipe_->naming_model);
    set_common_variables();
    return {recipe_, std::move(command_), output_is_events, event_folder};
  }

 private:
  using Word = std::vector<std::string>::iterator;

  Word first_argument() { return command_.words.begin() + static_cast<std::ptrdiff_t>(program_) + 1; }
  Word end_of_flags() { return std::find(first_argument(), command_.words.end(), "--"); }

  [[nodiscard]] std::string variable(std::string_view name) const {
    const auto found = command_.variables.find(name);
    return found == command_.variables.end() ? "" : found->second;
  }

  /// The value of the last such flag. If `removes`, they all leave the command.
  std::string flag_value(std::string_view flag, bool removes = false) {
    std::string value;
    for (auto word = first_argument(); word != end_of_flags();) {
      const bool is_joined = word->starts_with(fmt::format("{}=", flag));
      if (!is_joined && (*word != flag || word + 1 == end_of_flags())) {
        ++word;
        continue;
      }
      value = is_joined ? word->substr(flag.size() + 1) : word[1];
      const auto next = word + (is_joined ? 1 : 2);
      word = removes ? command_.words.erase(word, next) : next;
    }
    return value;
  }

  [[nodiscard]] std::filesystem::path path(std::string_view pattern) const {
    static const RE2 kVariable(R"(\$\{(\w+)(?::-([^}]*))?\}(.*))");
    std::string name;
    std::string usual;
    std::string rest;
    if (!RE2::FullMatch(std::string(pattern), kVariable, &name, &usual, &rest)) return pattern;
    if (usual.starts_with('~')) usual.replace(0, 1, variable("HOME"));
    return (variable(name).empty() ? usual : variable(name)) + rest;
  }

  [[nodiscard]] std::string fill(std::string_view pattern, bool is_json = false) const {
    const Variables values = {{"{url}", target_.url},
                              {"{token}", target_.token},
                              {"{folder}", target_.folder},
                              {"{provider}", provider_},
                              {"{model}", model_}};
    std::string text(pattern);
    for (const auto& [name, value] : values) {
      const std::string quoted = json::quote(value);
      replace_all(text, name, is_json ? quoted.substr(1, quoted.size() - 2) : value);
    }
    return text;
  }

  std::string on_command_line(const Choice& choice) {
    for (const std::string_view flag : choice.flags) {
      if (std::string value = flag_value(flag); !value.empty()) return value;
    }
    return "";
  }

  [[nodiscard]] std::string in_settings(const Choice& choice) const {
    std::string value = variable(choice.variable);
    for (const Setting& setting : choice.settings) {
      if (value.empty()) value = read_setting(path(setting.file), setting.key);
    }
    return value;
  }

  /// Gives whether the agent has to be told the model.
  bool choose_model() {
    if (recipe_->model.flags.empty()) return false;
    model_ = on_command_line(recipe_->model);
    provider_ = on_command_line(recipe_->provider);
    if (model_.empty() && target_.model.empty()) model_ = in_settings(recipe_->model);
    const bool is_users = !model_.empty();
    if (!is_users) model_ = target_.model.empty() ? target_.served_model() : target_.model;
    const bool has_prefix = is_users && !recipe_->provider.otherwise.empty() && contains(model_, "/") &&
                            model_ != in_settings(Choice{.settings = pure_models()});
    if (provider_.empty() && has_prefix) {
      provider_ = model_.substr(0, model_.find('/'));
      model_.erase(0, provider_.size() + 1);
    }
    if (provider_.empty() && is_users) provider_ = in_settings(recipe_->provider);
    if (provider_.empty()) provider_ = recipe_->provider.otherwise;
    return !is_users;
  }

  /// Where the provider has a setting of its own, the model's is a bare name, even with a slash in it.
  [[nodiscard]] std::vector<Setting> pure_models() const {
    return recipe_->provider.settings.empty() ? std::vector<Setting>() : recipe_->model.settings;
  }

  [[nodiscard]] std::string text_of(const File& file) const {
    if (file.copy_of.file.empty()) return fill(file.text, true);
    return with_yaml_values(read_if_present(path(file.copy_of.file)), file.copy_of.key, fill(file.text));
  }

  std::string write(std::string_view name, std::string_view text) {
    const std::filesystem::path file = target_.folder / name;
    write_private_file(file, text);
    return file;
  }

  std::string users_overlay() {
    const Overlay& overlay = recipe_->overlay;
    const bool is_flag = overlay.carrier.starts_with('-');
    const std::string given = is_flag ? flag_value(overlay.carrier, true) : variable(overlay.carrier);
    const bool is_text = overlay.is_inline || trim(given).starts_with('{');
    std::string text = plain_json(is_text ? given : read_if_present(given.empty() ? overlay.usual_file : given));
    if (is_blank(text) && (!is_flag || given.empty())) return "{}";
    if (!json::Document(text).root().is_object())
      throw Error(fmt::format("the agent's settings in {} are missing, or not a JSON object", overlay.carrier));
    return text;
  }

  void lay_over(std::string_view extra) {
    const Overlay& overlay = recipe_->overlay;
    std::string settings = "{}";
    const auto cover_with = [&settings](const std::string& over) {
      const json::Document lower(settings);
      const json::Document upper(over);
      settings = merged(lower.root(), upper.root());
    };
    for (const Setting& setting : overlay.replaced) {
      const std::string theirs = read_setting(path(setting.file), setting.key);
      if (!theirs.empty()) cover_with(json::Object().add(setting.key, json::Raw{theirs}).take());
    }
    cover_with(users_overlay());
    cover_with(fill(overlay.json, true));
    cover_with(fill(extra, true));
    if (!overlay.is_inline) settings = write("settings.json", settings);
    if (overlay.carrier.starts_with('-')) {
      command_.words.insert(first_argument(), {std::string(overlay.carrier), settings});
    } else {
      command_.variables[std::string(overlay.carrier)] = settings;
    }
  }

  void add(const Additions& additions) {
    auto place = recipe_->arguments_go_last ? end_of_flags() : first_argument();
    for (const std::string_view word : additions.arguments) place = command_.words.insert(place, fill(word)) + 1;
    for (const auto& [name, value] : additions.variables) command_.variables[std::string(name)] = fill(value);
  }

  void set_common_variables() {
    command_.variables["TOOLTRACE_URL"] = target_.url;
    command_.variables["TOOLTRACE_TOKEN"] = target_.token;
    // A proxy could not reach the gateway.
    const std::string exempt = variable("no_proxy").empty() ? variable("NO_PROXY") : variable("no_proxy");
    if (exempt == "*") return;
    for (const char* const name : {"no_proxy", "NO_PROXY"})
      command_.variables[name] = exempt.empty() ? "127.0.0.1" : exempt + ",127.0.0.1";
  }

  Command command_;
  const Target& target_;
  const Recipe* recipe_ = nullptr;
  std::size_t program_ = 0;
  std::string model_;
  std::string provider_;
};

}  // namespace

Plan make_plan(Command command, std::string_view agent, const Target& target) {
  return Planner(std::move(command), agent, target).plan();
}

}  // namespace tooltrace::launch
