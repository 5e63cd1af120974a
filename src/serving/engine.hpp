// What --native has to know of the server behind it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tooltrace::serving {

struct Engine {
  /// Empty if it is not known.
  std::string server;
  /// It puts a BOS before any prompt, whatever it is told.
  bool adds_bos = false;
  /// The most tokens that the model's prompt and completion may have together.
  std::optional<std::int64_t> context;
  /// The repository or folder of the model, whose served name is often an alias.
  std::string checkpoint;
};

}  // namespace tooltrace::serving
