#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/identification.hpp"
#include "gateway/core.hpp"
#include "gateway/mender.hpp"
#include "net/client.hpp"
#include "protocol/request_reader.hpp"
#include "support/cache.hpp"

namespace tooltrace::gateway {

/// What one thread has to itself.
class Worker {
 public:
  Worker(Core& core, net::Loop& loop);

  [[nodiscard]] Core& core() const { return core_; }
  net::Loop& loop() { return loop_; }

  net::Client& client() { return client_; }
  protocol::RequestReader& reader() { return reader_; }

  /// Tells callers apart without keeping their keys.
  const std::string& caller(std::string_view credential);

  /// How to ask the upstream something with the credentials that are among `headers`.
  capture::Inquiry::Means means_with(const Headers& headers);
  /// Runs `next` once the upstream has been asked who it is, which is done with the first request's credentials.
  void after_introduction(const Headers& headers, std::function<void()> next);
  /// The inquiry goes on whatever becomes of the exchange that started it.
  void inquire(const capture::Inquiry::Means& means, std::vector<capture::Question> questions,
               std::chrono::milliseconds patience, capture::Inquiry::Done done);
  /// Null without `--fix`.
  Mender* mender() { return mender_ ? &*mender_ : nullptr; }

 private:
  void end_introduction(const capture::Inquiry::Means& means, const std::optional<servers::Identity>& told);

  Core& core_;
  net::Loop& loop_;
  net::Client client_;
  protocol::RequestReader reader_;
  Cache<std::string, std::string> callers_;

  std::optional<capture::Identification> identification_;
  std::list<std::optional<capture::Inquiry>> inquiries_;
  std::vector<std::function<void()>> awaiting_introduction_;
  std::optional<Mender> mender_;
};

}  // namespace tooltrace::gateway
