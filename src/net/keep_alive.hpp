// A request that is sent just as the server closes an idle connection is lost, and may not be sent again. So a
// connection is used again only well before the server's limit.
#pragma once

#include <chrono>

#include "support/headers.hpp"

namespace tooltrace::net {

/// How long after an answer with these headers its connection may take another request. Zero if it may not.
std::chrono::milliseconds reuse_period(const Headers& answer, bool uses_tls);

}  // namespace tooltrace::net
