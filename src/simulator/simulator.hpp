#pragma once

#include <string>

#include "net/server.hpp"
#include "simulator/options.hpp"

namespace tooltrace::simulator {

/// A stand-in for an inference server. It serves from the end of its constructor, which throws `Error` if it cannot.
class Simulator {
 public:
  explicit Simulator(Options options);

  [[nodiscard]] std::string url() const { return server_.url(); }

 private:
  Options options_;
  net::Server server_;
};

}  // namespace tooltrace::simulator
