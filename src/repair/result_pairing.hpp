// Rewrites a history so that each turn's calls stand together and are followed at once by one result each. No text is
// dropped, and no call or result is made up: what the gateway adds says that it is the gateway's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::repair {

inline constexpr std::string_view kMissingResult =
    "[tooltrace: the result of this call is missing from the conversation. It is not known whether the tool ran.]";

/// Gives the new elements of `history`. Those that need nothing keep their bytes.
std::vector<std::string> pair_results(Protocol protocol, json::Value history, std::vector<trace::Repair>& repairs);

}  // namespace tooltrace::repair
