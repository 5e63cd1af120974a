#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capture/identification.hpp"
#include "gateway/acquaintance.hpp"
#include "gateway/guard.hpp"
#include "gateway/options.hpp"
#include "gateway/recorder.hpp"
#include "gateway/upstream.hpp"
#include "net/client.hpp"
#include "protocol/request_reader.hpp"
#include "store/turn_memory.hpp"

namespace tooltrace::gateway {

/// What raw capture has learnt, and has under way.
struct CaptureState {
  std::atomic<unsigned> refused_methods = 0;
  std::atomic<int> follow_ups = 0;
  std::atomic<int> slot_reads = 0;

  void refuse(capture::Method method) { refused_methods |= 1U << static_cast<unsigned>(method); }
  [[nodiscard]] bool is_refused(capture::Method method) const {
    return (refused_methods >> static_cast<unsigned>(method) & 1U) != 0;
  }
};

/// What all of a gateway's threads share.
struct Shared {
  const Options& options;
  const Upstream& upstream;
  const Guard& guard;
  Acquaintance& acquaintance;
  CaptureState& capture;
  Recorder& recorder;
  Log& log;
  Metrics& metrics;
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

  /// How to ask the upstream something with the credentials that are among `headers`.
  capture::Inquiry::Means means_with(const Headers& headers);
  /// Runs `next` once the upstream has been asked who it is, which is done with the first request's credentials.
  void after_introduction(const Headers& headers, std::function<void()> next);
  /// The inquiry goes on whatever becomes of the exchange that started it.
  void inquire(const capture::Inquiry::Means& means, std::vector<capture::Question> questions,
               std::chrono::milliseconds patience, capture::Inquiry::Done done);
  using KnownTurns = std::vector<KnownTurnPtr>;
  /// Looks up the turns of a request for `--fix`. With a store across the network, `next` runs later.
  void recall(const Record& record, std::function<void(const KnownTurns&)> next);
  /// Does what `--fix` does to a request.
  void mend(Record& record, const KnownTurns& known);

 private:
  KnownTurns look_up(std::string_view caller, const Request& request);
  void end_introduction(const capture::Inquiry::Means& means, const std::optional<servers::Identity>& told);

  const Shared& shared_;
  net::Loop& loop_;
  net::Client client_;
  protocol::RequestReader reader_;
  Cache<std::string, std::string> callers_;
  std::optional<store::TurnMemory> memory_;
  repair::RequestRepairer repairer_;
  std::optional<capture::Identification> identification_;
  std::list<std::optional<capture::Inquiry>> inquiries_;
  std::vector<std::function<void()>> awaiting_introduction_;
  /// Owns `memory_`, if that can be slow.
  std::optional<net::LoopThread> recalling_;
};

}  // namespace tooltrace::gateway
