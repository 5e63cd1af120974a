#pragma once

#include <cstdint>
#include <optional>

#include "net/http.hpp"

namespace tooltrace::simulator {

/// An answer, and how much of it leaves.
struct Delivery {
  enum class Ending : std::uint8_t { whole, closes, hangs };

  /// Unset if not even the head is sent.
  std::optional<net::Response> response;
  Ending ending = Ending::whole;
};

}  // namespace tooltrace::simulator
