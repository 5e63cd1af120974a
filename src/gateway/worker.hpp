#pragma once

#include <string>
#include <string_view>

#include "gateway/guard.hpp"
#include "gateway/options.hpp"
#include "gateway/recorder.hpp"
#include "gateway/upstream.hpp"
#include "net/client.hpp"
#include "protocol/request_reader.hpp"

namespace tooltrace::gateway {

/// What all of a gateway's threads share.
struct Shared {
  const Options& options;
  const Upstream& upstream;
  const Guard& guard;
  Recorder& recorder;
  Log& log;
  std::string secret;
  Hash seed;
};

/// What one thread has to itself.
class Worker {
 public:
  Worker(const Shared& shared, net::Loop& loop);

  [[nodiscard]] const Shared& shared() const { return shared_; }
  net::Loop& loop() { return loop_; }
  net::Client& client() { return client_; }
  protocol::RequestReader& reader() { return reader_; }

  /// Tells callers apart without keeping their keys.
  const std::string& caller(std::string_view credential);

 private:
  const Shared& shared_;
  net::Loop& loop_;
  net::Client client_;
  protocol::RequestReader reader_;
  Cache<std::string, std::string> callers_;
};

}  // namespace tooltrace::gateway
