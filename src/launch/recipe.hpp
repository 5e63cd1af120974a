// How each agent is pointed at the gateway. In any text here, {url}, {token}, {folder} (a private one, for this run),
// {model} and {provider} are filled in. The path of a user's file may start with ${NAME} or ${NAME:-default}.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tooltrace::launch {

using Words = std::vector<std::string_view>;

/// A setting in one of the user's files. In JSON the key is a path with dots; in TOML it is one at the top.
struct Setting {
  std::string_view file;
  std::string_view key;
};

/// Where the user may have chosen something, the strongest place first.
struct Choice {
  Words flags;
  std::string_view variable;
  std::vector<Setting> settings;
  std::string_view otherwise;
};

/// JSON settings of ours, which take a place that the user may be using too. Theirs are kept under ours.
struct Overlay {
  std::string_view json;
  /// The flag or the variable that carries them.
  std::string_view carrier;
  /// The variable holds the JSON itself, and not the name of a file.
  bool is_inline = false;
  /// The file that the agent reads when it is given none.
  std::string_view usual_file;
  /// Members that ours would replace whole, and not merge with.
  std::vector<Setting> replaced;
};

struct File {
  std::string_view name;
  std::string_view text;
  /// If set, it is a copy of this file, with `text` as the value of every YAML key of this name.
  Setting copy_of;
};

struct Additions {
  Words arguments;
  std::vector<std::pair<std::string_view, std::string_view>> variables;
  /// JSON for the overlay.
  std::string_view settings;
};

struct Recipe {
  std::string_view name;
  /// Its npm package, which `npx` and the like are given.
  std::string_view package;
  Choice model;
  /// If it has a default, a model can also be written as `provider/model`.
  Choice provider;
  Additions always;
  /// For when the model is not the user's own choice.
  Additions naming_model;
  bool arguments_go_last = false;
  Overlay overlay;
  std::vector<File> files;
  /// With one of these among its arguments, its standard output is its events.
  Words event_output_words;
  /// The folder of its session logs. Hooks and extensions leave their events in {folder}/events.
  std::string_view session_logs;
  /// The likely cause, if no request arrives.
  std::string_view if_silent;
};

std::span<const Recipe> recipes();
/// For any other program.
const Recipe& generic_recipe();

}  // namespace tooltrace::launch
