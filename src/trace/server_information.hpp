// What a server tells of itself can hold its own secrets: SGLang's /server_info has every launch argument, with the
// admin key and the password of the TLS key. No list of secret names stays complete, so only what is read is kept.
#pragma once

#include "trace/line.hpp"

namespace tooltrace::trace {

/// Cuts the answer of an information route down to the members that tooltrace reads. Any other exchange is left alone.
void keep_used_information(Exchange& exchange);

}  // namespace tooltrace::trace
