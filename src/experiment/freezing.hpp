// Makes of a recorded failure the request that fails and the one that should pass.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "experiment/pair.hpp"
#include "experiment/recording.hpp"
#include "experiment/variation.hpp"
#include "servers/profile.hpp"

namespace tooltrace::experiment {

/// `targets` have their server and URLs. `change` is the difference between the two, unless it is empty and the cause
/// itself says what that is. Throws `Error` if a request cannot reproduce the failure.
Frozen freeze(const Recording& recording, std::int64_t number, std::vector<Pair> targets, const Variation& change);

/// What the request of that exchange shows when it is sent alone. Throws `Error` if it shows nothing.
diagnosis::Code reproducible_cause(const Recording& recording, std::int64_t number);

repair::ServerHabits habits_of(const servers::Identity& identity);

/// Whether a redaction has put its placeholders where the text was.
bool has_placeholders(Protocol protocol, const std::string& body);

}  // namespace tooltrace::experiment
