// Serves the answers of a recording, byte for byte. Any thread may use it once it is filled.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "conversation/request.hpp"
#include "protocol/request_reader.hpp"
#include "simulator/delivery.hpp"
#include "trace/line.hpp"

namespace tooltrace::simulator {

class Playback {
 public:
  Playback();

  void add(const trace::Exchange& exchange);
  [[nodiscard]] bool empty() const { return takes_.empty(); }

  /// The answer to the same messages, or else to a request at the same point of its loop. Where there are several,
  /// they come in turn. Unset if there is none.
  std::optional<Delivery> answer(const Request& request);

 private:
  struct Takes {
    std::vector<std::shared_ptr<const Delivery>> answers;
    std::size_t next = 0;
  };

  protocol::RequestReader reader_;
  std::mutex mutex_;
  std::unordered_map<Hash, Takes> takes_;
};

}  // namespace tooltrace::simulator
