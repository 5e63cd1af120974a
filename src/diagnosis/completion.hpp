// Did the model write a fit call, and did the server's parser return it? The two are judged together, since without the
// raw completion one set of signs has to serve for both.
#pragma once

#include <cstdint>
#include <vector>

#include "diagnosis/finding.hpp"
#include "diagnosis/scene.hpp"

namespace tooltrace::diagnosis {

enum class Fitness : std::uint8_t {
  unfit,
  /// Whether that is a fault depends on what the agent does: some run tools that they did not declare.
  undeclared,
  sound,
};

struct CompletionReport {
  Findings findings;
  /// For each call that the server returned.
  std::vector<Fitness> fitness;
  bool wrote_sound_invoke = false;
};

/// For an answer that is complete.
CompletionReport check_completion(const Scene& scene);

/// For a raw completion whose answer is not known, so that only the model can be judged.
CompletionReport check_raw_alone(const Scene& scene);

/// The findings that the raw completion and the prompt can change.
Findings check_generation(const Scene& scene);

/// What to report of a prose answer if the user expected a call.
Finding expected_call_missing(const Scene& scene);

Finding undeclared_tool(const Call& call, const Toolset& tools);

}  // namespace tooltrace::diagnosis
