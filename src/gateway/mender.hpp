#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/core.hpp"
#include "net/loop.hpp"
#include "repair/request_repairer.hpp"
#include "store/turn_memory.hpp"

namespace tooltrace::gateway {

/// Does what `--fix` does to requests, for one thread.
class Mender {
 public:
  using KnownTurns = std::vector<KnownTurnPtr>;

  Mender(Core& core, net::Loop& loop);

  /// Looks up the turns of a call to a model. With a store across the network, `next` runs later.
  void recall(const std::string& caller, const Request& request, std::function<void(const KnownTurns&)> next);
  repair::RequestRepairer& repairer() { return repairer_; }

 private:
  KnownTurns look_up(std::string_view caller, const Request& request);

  Core& core_;
  net::Loop& loop_;
  store::TurnMemory memory_;
  repair::RequestRepairer repairer_;
  /// Owns `memory_`, if that can be slow.
  std::optional<net::LoopThread> recalling_;
};

}  // namespace tooltrace::gateway
