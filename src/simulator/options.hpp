#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "net/server.hpp"
#include "simulator/model.hpp"

namespace tooltrace::simulator {

inline constexpr std::array<std::string_view, 3> kServers = {"deepseek", "vllm", "sglang"};

enum class Fault : std::uint8_t {
  none,
  /// The model leaves out the opening wrapper, so the parser returns the call as text.
  missing_wrapper,
  /// A sound call comes with the finish reason `eos_token`.
  unknown_finish,
  /// A build, or a proxy, that refuses the members which ask for token ids.
  refuses_token_ids,
};

inline constexpr std::array<std::string_view, 4> kFaultNames = {"", "missing-wrapper", "unknown-finish",
                                                                "refuses-token-ids"};

struct Options {
  std::string server;
  net::ServerOptions listening;
  Model model;
  Fault fault = Fault::none;
};

}  // namespace tooltrace::simulator
