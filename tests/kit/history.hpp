// Writes one history in any of the protocols, sound or not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "conversation/request.hpp"

namespace tooltrace::kit {

struct Step {
  enum class Kind : std::uint8_t { user, words, call, result };

  Kind kind;
  /// The inside of a JSON string. Without it, the content is left out.
  std::optional<std::string> text;
  std::string id;
  std::optional<std::string> reasoning;
};

/// Each step is a message of its own, and each call reads a.txt. `more` is further members, each after a comma.
std::string write_history(Protocol protocol, const std::vector<Step>& steps, const std::string& model,
                          const std::string& more = "");

std::string path_of(Protocol protocol);

}  // namespace tooltrace::kit
