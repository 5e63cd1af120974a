// What did the agent do with the calls that it got? Whether a missing result is its fault or the history's depends on
// events and requests that come in any order, so this is worked out anew from all that is known.
#pragma once

#include "diagnosis/finding.hpp"
#include "diagnosis/turn.hpp"

namespace tooltrace::diagnosis {

Findings follow_calls(const Turn& turn);

/// Whether the trace shows that the agent ran the call.
bool was_run(const Track& track);

/// A call that is made this many times running, with the same result, is a loop that will not end.
inline constexpr std::size_t kRepeatLimit = 5;
Finding call_repeated(const Call& call);

}  // namespace tooltrace::diagnosis
