#pragma once

#include "conversation/answer.hpp"
#include "conversation/request.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

/// One exchange as the rules see it.
struct Scene {
  const trace::Exchange& exchange;
  const Request& request;
  const Answer& answer;
  const trace::Environment& environment;

  /// The server turned the request down, with a status or with an error in place of any output.
  [[nodiscard]] bool was_refused() const {
    return exchange.status && (!exchange.was_accepted() || (answer.error && !answer.has_output()));
  }
};

}  // namespace tooltrace::diagnosis
