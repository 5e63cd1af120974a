#pragma once

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "net/http.hpp"
#include "simulator/options.hpp"

namespace tooltrace::simulator {

/// The whole answer to a call of the model, with the marks of the server that is imitated.
net::Response generate(const Options& options, const Request& request, json::Value body);

}  // namespace tooltrace::simulator
