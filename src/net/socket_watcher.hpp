#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "net/loop.hpp"

namespace tooltrace::net {

/// Reports when sockets that someone else owns can be read or written.
class SocketWatcher {
 public:
  using OnReady = std::function<void(int descriptor, bool writable)>;

  SocketWatcher(Loop& loop, OnReady on_ready) : loop_(loop), on_ready_(std::move(on_ready)) {}

  void watch(int descriptor, bool reading, bool writing);
  /// Call it before the socket is closed.
  void forget(int descriptor);

 private:
  class Watch;

  Loop& loop_;
  OnReady on_ready_;
  std::unordered_map<int, std::shared_ptr<Watch>> watches_;
};

}  // namespace tooltrace::net
