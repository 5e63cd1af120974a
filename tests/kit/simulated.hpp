#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simulator/simulator.hpp"

namespace tooltrace::kit {

/// A simulator in this process.
class Simulated {
 public:
  explicit Simulated(std::string_view server, const std::vector<std::string>& faults = {},
                     const std::vector<std::string>& when = {},
                     const std::function<void(simulator::Options&)>& adjust = nullptr);

  [[nodiscard]] std::string url() const { return simulator_.url(); }
  /// Gives the status and the body.
  [[nodiscard]] std::pair<int, std::string> post(std::string_view path, std::string_view body) const;

 private:
  simulator::Simulator simulator_;
};

}  // namespace tooltrace::kit
