// The routes under /_tooltrace/, which are never relayed.
#pragma once

#include <memory>

#include "gateway/worker.hpp"
#include "net/http.hpp"

namespace tooltrace::gateway {

bool is_own_route(std::string_view path);
/// `pages` is the thread for `Options::pages`.
void serve_own_route(Worker& worker, net::LoopThread& pages, const net::Request& request,
                     const std::shared_ptr<net::Reply>& reply);

}  // namespace tooltrace::gateway
