// A gateway without a socket. Our own experiments go through it, and so are relayed, captured, mended and recorded as
// an agent's requests are.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "gateway/options.hpp"
#include "net/http.hpp"
#include "servers/profile.hpp"
#include "store/store.hpp"
#include "trace/line.hpp"

namespace tooltrace::gateway {

struct Settled {
  /// What the sender called it.
  std::size_t tag = 0;
  trace::Exchange exchange;
  /// Unset if it is not a call to a model, or could not be recorded.
  std::optional<store::EntryId> conversation;
};

/// For one thread. The relaying runs on another.
class Driver {
 public:
  /// Throws `Error`.
  explicit Driver(Options options);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  /// What is still under way is given up, and recorded as such.
  ~Driver();

  /// With `patience`, the request is given up if it is not over by then.
  void send(net::Request request, std::size_t tag, std::optional<std::chrono::milliseconds> patience = std::nullopt);
  /// An exchange that is over, with its capture done. Unset if none came within `wait`.
  std::optional<Settled> next(std::chrono::milliseconds wait);

  /// Asks the server who it is, unless that is known.
  servers::Identity identify();
  [[nodiscard]] servers::Identity identity() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tooltrace::gateway
