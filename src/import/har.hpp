#pragma once

#include <functional>

#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::import {

/// The calls to a model in an HTTP archive, in the order in which they began. Throws `Error`.
void read_har(json::Value archive, const std::function<void(trace::Exchange)>& on_exchange);

}  // namespace tooltrace::import
