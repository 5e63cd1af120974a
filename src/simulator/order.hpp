#pragma once

#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "simulator/faults.hpp"
#include "simulator/persona.hpp"
#include "support/text.hpp"

namespace tooltrace::simulator {

/// One request for a completion, with the faults that hit it.
struct Order {
  Persona persona;
  /// As this server reads it.
  const Request& request;
  json::Value body;
  Faults faults;
  bool is_beta = false;

  [[nodiscard]] bool asks(std::string_view flag) const { return body[flag].is_true(); }
  /// How Responses asks for them.
  [[nodiscard]] bool includes_logprobs() const {
    return contains(body["include"].raw(), "message.output_text.logprobs");
  }
};

}  // namespace tooltrace::simulator
