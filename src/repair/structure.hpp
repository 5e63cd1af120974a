// Edits of a request's shape that lose nothing.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"

namespace tooltrace::repair {

struct CompletedTools {
  std::string list;
  std::size_t count = 0;
};

/// Gives each schema of a `tools` array that lacks it its root type, and an empty list for a null `required`.
CompletedTools complete_schemas(std::string_view list);

/// A message that stands between calls and their results, and the last of those results. Both are places in the wire's
/// list.
struct Move {
  std::size_t item;
  std::size_t after;
};

std::vector<Move> find_strays(const Request& request);

/// For a Messages user turn: its results before its other blocks.
std::string with_results_first(std::string_view message);

}  // namespace tooltrace::repair
