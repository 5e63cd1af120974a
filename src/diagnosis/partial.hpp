// What can be said of an exchange of which a file has only a part.
#pragma once

#include <memory>
#include <string_view>

#include "diagnosis/history.hpp"

namespace tooltrace::diagnosis {

/// In place of tools that the file lacks: whatever is called counts as declared, with any arguments.
std::shared_ptr<const Toolset> assumed_tools(const trace::Exchange& exchange, const Request& request,
                                             const Answer& answer);

/// For a request without its answer: what the server's contract refuses, or else what any server would lose.
Findings check_unanswered(const Scene& scene, const Past& past);

/// What the verdict rests on, if the file lacks something.
std::string_view caveat_for(const trace::Exchange& exchange);

}  // namespace tooltrace::diagnosis
