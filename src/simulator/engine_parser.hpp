// What the parsers of vLLM 0.36 and SGLang 0.5.23 make of a completion. Both look for tags anywhere, quoted or not, and
// return what they have of a damaged call, so our own scanner cannot stand in for them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conversation/message.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

struct EngineOutput {
  std::string reasoning;
  std::string content;
  /// They have no ids, and their arguments need not be JSON.
  std::vector<Call> calls;
};

EngineOutput parse_as_engine(const Order& order, const Sample& sample);

}  // namespace tooltrace::simulator
