// What the simulated model writes.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "dsml/dialect.hpp"

namespace tooltrace::simulator {

class Model {
 public:
  /// With no script, it reads a file twice with a declared tool, and then answers.
  Model() = default;
  /// `script` is JSON: {cue: {tool results seen: completion}}. Throws `Error`.
  explicit Model(std::string_view script);

  /// It starts inside the think block, and has no EOS.
  [[nodiscard]] std::string complete(const Request& request, std::string_view prompt,
                                     const dsml::Dialect& dialect) const;

 private:
  struct Scene {
    std::string cue;
    std::map<std::size_t, std::string> completions;
  };

  std::vector<Scene> scenes_;
};

}  // namespace tooltrace::simulator
