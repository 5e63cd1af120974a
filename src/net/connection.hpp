#pragma once

#include <atomic>
#include <chrono>
#include <unordered_set>

#include "net/http.hpp"
#include "net/loop.hpp"

namespace tooltrace::net {

class Connection;

/// What the connections of all loops have in common.
struct Capacity {
  std::chrono::seconds idle_timeout;
  std::size_t most;
  std::atomic<std::size_t> taken = 0;
};

/// The HTTP/1.1 connections of one loop.
class Connections {
 public:
  Connections(Loop& loop, Handler& handler, Capacity& capacity) : loop_(loop), handler_(handler), capacity_(capacity) {}

  /// Takes over a connected socket.
  void adopt(int descriptor);
  void drain();
  void close_all();

 private:
  friend class Connection;

  Loop& loop_;
  Handler& handler_;
  Capacity& capacity_;
  bool is_draining_ = false;
  std::unordered_set<Connection*> open_;
};

}  // namespace tooltrace::net
