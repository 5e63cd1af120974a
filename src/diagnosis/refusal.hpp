// Tells the causes of a refusal apart. A request is judged by the answer that it got, never by predicting the server.
#pragma once

#include <optional>

#include "diagnosis/history.hpp"

namespace tooltrace::diagnosis {

/// Unset if the refusal follows from a lost call of the parent, which `follow_calls` reports.
std::optional<Finding> explain_refusal(const Scene& scene, const Past& past);

}  // namespace tooltrace::diagnosis
