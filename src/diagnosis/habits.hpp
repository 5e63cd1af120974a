// What loses no call here and now, but will on another server, with another agent or in a longer conversation.
#pragma once

#include "diagnosis/history.hpp"

namespace tooltrace::diagnosis {

/// For a request that was not refused. `past` says what `check_history` has already compared.
Findings check_request_habits(const Scene& scene, const Past& past);

/// For an answer that is complete.
Findings check_answer_habits(const Scene& scene);

}  // namespace tooltrace::diagnosis
