#pragma once

#include <atomic>
#include <string>

#include "net/server.hpp"
#include "simulator/options.hpp"
#include "simulator/side_routes.hpp"

namespace tooltrace::simulator {

/// A stand-in for an inference server. It serves from the end of its constructor, which throws `Error` if it cannot.
class Simulator {
 public:
  explicit Simulator(Options options);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  ~Simulator() { server_.close(); }

  [[nodiscard]] std::string url() const { return server_.url(); }

 private:
  class Routes;

  Options options_;
  Trigger trigger_;
  Slot slot_;
  std::atomic<std::size_t> under_way_ = 0;
  net::Server server_;
};

}  // namespace tooltrace::simulator
