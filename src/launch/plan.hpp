// Turns a recipe and the user's command into the command to run.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "launch/recipe.hpp"

namespace tooltrace::launch {

using Variables = std::map<std::string, std::string, std::less<>>;

struct Command {
  std::vector<std::string> words;
  Variables variables;
};

struct Target {
  /// The gateway's base URL, without `/v1`.
  std::string url;
  std::string token;
  /// It takes the recipe's files.
  std::filesystem::path folder;
  /// If set, it beats the agent's settings.
  std::string model;
  /// Asked only if nobody has chosen a model.
  std::function<std::string()> served_model;
};

struct Plan {
  const Recipe* recipe = nullptr;
  Command command;
  bool output_is_events = false;
  /// Where the agent's events will turn up. It may not exist yet.
  std::filesystem::path event_folder;
};

/// `agent` names the recipe, or is empty to go by the command. Writes the recipe's files. Throws `Error`.
Plan make_plan(Command command, std::string_view agent, const Target& target);

}  // namespace tooltrace::launch
