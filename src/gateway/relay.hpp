// One exchange on its way through. Each piece of the answer is forwarded as it arrives, and only the last waits, for
// the record to be committed: a client that has the whole answer can rely on its being in the store.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/worker.hpp"
#include "net/http.hpp"
#include "protocol/answer_reader.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {

class Relay final : public net::Reply::Listener, public std::enable_shared_from_this<Relay> {
 public:
  Relay(Worker& worker, std::shared_ptr<net::Reply> reply) : worker_(worker), reply_(std::move(reply)) {}

  void start(net::Request request);

  void on_drained() override { transfer_.set_paused(false); }
  void on_client_closed() override;

 private:
  void on_progress();
  void begin_answer();
  void take_new_bytes();
  void forward();
  void commit_before_close();
  void end(trace::Ended ended);
  void complete(Record& record, trace::Ended ended, std::string answer);
  void end_reply(trace::Ended ended);

  Worker& worker_;
  std::shared_ptr<net::Reply> reply_;
  std::shared_ptr<Record> record_ = std::make_shared<Record>();
  std::optional<Protocol> protocol_;
  trace::Secrets secrets_;
  net::Clock::time_point sent_;
  net::Incoming incoming_;
  net::Transfer transfer_;
  std::optional<protocol::StreamReader> stream_;

  bool has_begun_ = false;
  /// How much of `incoming_.body` has been looked at.
  std::size_t taken_ = 0;
  /// How much of it the client has been sent.
  std::size_t forwarded_ = 0;
  /// Once the answer is too large to keep, what is kept of it.
  std::optional<std::string> kept_;
  std::string last_bytes_;

  /// For a server that keeps a stream open after its last event.
  std::optional<net::Timer> grace_;
  std::shared_ptr<store::EntryId> early_id_;
  std::size_t early_size_ = 0;
  bool is_holding_ = false;
};

/// An error of the gateway's own, in the shape that the client expects.
net::Response error_response(std::string_view target, int status, std::string_view message);

}  // namespace tooltrace::gateway
