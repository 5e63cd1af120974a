// Whether the calls and results of a history go together as every protocol demands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "conversation/request.hpp"

namespace tooltrace {

struct PairingDefect {
  enum class Kind : std::uint8_t { result_missing, result_misplaced, result_without_call, id_repeated };

  Kind kind;
  /// The history's entry that has the call, or the stray result.
  std::size_t entry;
  std::string call_id;
};

/// Looks at the entries from `first` on.
std::vector<PairingDefect> pairing_defects(const Request& request, std::size_t first = 0);

/// The roles from entry `first` on, such as "assistant (2 calls), system, tool".
std::string order_of_roles(const Request& request, std::size_t first);

}  // namespace tooltrace
