// The routes under /_tooltrace/, which are never relayed.
#pragma once

#include <memory>

#include "gateway/worker.hpp"
#include "net/http.hpp"

namespace tooltrace::gateway {

inline constexpr std::string_view kRoot = "/_tooltrace/";

/// What the threads that serve sockets have in common, beyond `Core`.
struct Door {
  std::atomic<std::int64_t> model_calls = 0;
  std::atomic<bool> is_draining = false;
  /// The thread for `Options::pages`.
  std::optional<net::LoopThread> pages{std::in_place};
};

bool is_own_route(std::string_view path);
/// It needs no token of the gateway's: it tells nothing private, or has a token of its own.
bool is_open_route(std::string_view path);
void serve_own_route(Worker& worker, Door& door, const net::Request& request, const std::shared_ptr<net::Reply>& reply);

}  // namespace tooltrace::gateway
