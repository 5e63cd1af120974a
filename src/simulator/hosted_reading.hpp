#pragma once

#include "conversation/request.hpp"
#include "json/value.hpp"

namespace tooltrace::simulator {

/// The request without what hosted DeepSeek ignores. Only its contract refuses anything, so the result always renders.
Request as_hosted_reads(Request request, json::Value body);

}  // namespace tooltrace::simulator
