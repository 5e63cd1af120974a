// What hosted DeepSeek does to a conversation before it encodes it, where the models' own encoders have no rule.
#pragma once

#include "conversation/request.hpp"
#include "dsml/dialect.hpp"

namespace tooltrace::serving {

Request prepared_for(const dsml::Dialect& dialect, Request request);

}  // namespace tooltrace::serving
