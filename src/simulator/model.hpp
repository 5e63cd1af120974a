// What the simulated model writes.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "dsml/dialect.hpp"
#include "dsml/written.hpp"

namespace tooltrace::simulator {

/// The block of `calls`, with the blank line before it.
std::string write_calls(const std::vector<Call>& calls, const dsml::Dialect& dialect);

/// Where the blank line before the markup of `completion` starts.
std::size_t start_of_markup(const dsml::Written& written, std::string_view completion);

class Model {
 public:
  /// With no script, it reads a file twice with a declared tool, and then answers. Where the user spells out arguments
  /// as JSON, it uses those, in one turn.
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
