#pragma once

#include <chrono>
#include <unordered_set>

#include "net/http.hpp"
#include "net/loop.hpp"

namespace tooltrace::net {

class Connection;

/// The HTTP/1.1 connections of one loop.
class Connections {
 public:
  Connections(Loop& loop, Handler& handler, std::chrono::seconds idle_timeout)
      : loop_(loop), handler_(handler), idle_timeout_(idle_timeout) {}

  /// Takes over a connected socket.
  void adopt(int descriptor);
  void close_all();

 private:
  friend class Connection;

  Loop& loop_;
  Handler& handler_;
  std::chrono::seconds idle_timeout_;
  std::unordered_set<Connection*> open_;
};

}  // namespace tooltrace::net
