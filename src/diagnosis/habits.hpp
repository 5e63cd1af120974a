// What loses no call here and now, but will on another server, with another agent or in a longer conversation.
#pragma once

#include <optional>
#include <string>

#include "diagnosis/history.hpp"
#include "support/cache.hpp"

namespace tooltrace::diagnosis {

/// What hosted DeepSeek has against each set of tools and parameters. Every conversation of an agent has the same set.
using ToolObjections = Cache<Hash, std::optional<std::string>>;

/// For a request that was not refused. `past` says what `check_history` has already compared.
Findings check_request_habits(const Scene& scene, const Past& past, ToolObjections& objections);

/// For an answer that is complete.
Findings check_answer_habits(const Scene& scene);

}  // namespace tooltrace::diagnosis
