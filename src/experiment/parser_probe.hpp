// Feeds completions through a server's own parser, with nothing generated.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/checklist.hpp"
#include "experiment/loop.hpp"

namespace tooltrace::experiment {

struct ParserCase {
  std::string_view title;
  Check check;
  /// The completion as `raw`, and what the parser made of it as the answer.
  std::optional<trace::Exchange> exchange;
};

/// Every server gives the same cases, the sound control first. Throws `Error` if this one has no way to do it.
std::vector<ParserCase> probe_parser(Lab& lab, const std::string& model);

}  // namespace tooltrace::experiment
