// From a request in any protocol to DeepSeek's prompt, as a serving layer has to do it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conversation/request.hpp"
#include "dsml/dialect.hpp"
#include "serving/pipeline.hpp"

namespace tooltrace::serving {

struct Rendering {
  /// With its BOS.
  std::string prompt;
  /// A place inside each special token that the request's own text spells.
  std::vector<std::size_t> token_splits;
  /// How to read what follows the prompt.
  Parsing parsing;
  /// What meant nothing here and was left out, by name.
  std::vector<std::string> dropped;
  /// Why the conversation cannot be carried, if it cannot.
  std::optional<std::string> refusal;
  /// How the content must start, if tool_choice demands a call.
  std::string forced_opening;

  /// Makes the prompt go on into the call, as the hosted API does. That leaves no room for reasoning.
  void force_at_once();
};

struct Template {
  const dsml::Dialect* dialect;
  bool thinks_by_default = true;
  /// A server that reads only this Chat field renders any other as empty.
  std::optional<ReasoningField> only_field;
};

Rendering render(const Request& request, const Template& how);

}  // namespace tooltrace::serving
