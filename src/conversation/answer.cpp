#include "conversation/answer.hpp"

#include <array>
#include <utility>

#include "support/text.hpp"

namespace tooltrace {

Finish finish_from(std::string_view reason) {
  constexpr auto kReasons = std::to_array<std::pair<std::string_view, Finish>>({
      {"", Finish::none},
      {"stop", Finish::natural},
      {"end_turn", Finish::natural},
      {"completed", Finish::natural},
      {"stop_sequence", Finish::stop_string},
      {"eos", Finish::natural},
      {"eos_token", Finish::natural},
      {"tool_calls", Finish::calls},
      {"tool_use", Finish::calls},
      {"function_call", Finish::calls},
      {"length", Finish::length},
      {"max_tokens", Finish::length},
      {"max_output_tokens", Finish::length},
      {"model_context_window_exceeded", Finish::length},
      {"incomplete", Finish::length},
      {"content_filter", Finish::filtered},
      {"refusal", Finish::filtered},
      {"insufficient_system_resource", Finish::aborted},
      {"abort", Finish::aborted},
      {"aborted", Finish::aborted},
      {"cancelled", Finish::aborted},
      {"error", Finish::aborted},
      {"failed", Finish::aborted},
  });
  for (const auto& [name, finish] : kReasons) {
    if (equal_ignoring_case(name, reason)) return finish;
  }
  return Finish::unknown;
}

}  // namespace tooltrace
