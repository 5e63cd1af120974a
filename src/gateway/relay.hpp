// One exchange on its way through. Each piece of the answer is forwarded as it arrives, and only the last waits, for
// the record to be committed: a client that has the whole answer can rely on its being in the store.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/answer_path.hpp"
#include "gateway/attempts.hpp"
#include "gateway/leg.hpp"
#include "gateway/worker.hpp"
#include "net/http.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {

class Relay final : public net::Reply::Listener, public std::enable_shared_from_this<Relay> {
 public:
  Relay(Worker& worker, std::shared_ptr<net::Reply> reply) : worker_(worker), reply_(std::move(reply)) {}

  /// Call it before `start`. Any thread may be the one that calls back.
  void when_settled(std::function<void(Record&)> on_settled) { record_->on_settled = std::move(on_settled); }
  void start(net::Request request);

  void on_drained() override { transfer_.set_paused(false); }
  void on_client_closed() override;

 private:
  /// Gives false if the body is too large.
  bool decompress();
  void prepare();
  void open_leg();
  void cut_endless_event();
  void send();
  void on_progress();
  /// Gives whether the answer is kept from the client: until it is known to be no refusal, or for another attempt.
  bool holds_for_another_attempt();
  void stop_waiting_for_start();
  [[nodiscard]] bool may_quote_our_key() const;
  void begin_answer();
  void take_new_bytes();
  void forward();
  void commit_before_close();
  void end(trace::Ended ended);
  void complete(const std::shared_ptr<Record>& record, trace::Ended ended);
  void end_reply(trace::Ended ended);

  Worker& worker_;
  std::shared_ptr<net::Reply> reply_;
  std::shared_ptr<Record> record_ = std::make_shared<Record>();
  std::optional<Protocol> protocol_;
  bool is_native_ = false;
  trace::Secrets secrets_;
  net::Clock::time_point sent_;
  std::optional<Micros> first_byte_;
  /// No event of the upstream's stream is known to end after this.
  std::size_t event_begin_ = 0;
  /// The request as it came, if that was compressed. It goes on so unless it is changed.
  std::string compressed_;
  Headers compressed_headers_;
  /// Set with `--fix`, until the record is handed over.
  std::optional<Attempts> attempts_;
  /// Ends the wait for an error behind a 200.
  std::optional<net::Timer> start_timer_;
  bool has_waited_for_start_ = false;
  std::unique_ptr<Leg> leg_;
  net::Incoming incoming_;
  net::Transfer transfer_;
  /// Set once the answer has begun.
  std::optional<AnswerPath> path_;
  std::string last_bytes_;
  bool has_ended_ = false;

  /// Waits for a slot to be read before the request goes, and for the close of a stream after its last event.
  std::optional<net::Timer> timer_;
  bool is_closing_ = false;
  bool is_holding_ = false;
  /// For a server that keeps a stream open after its last event: the record that was made without waiting for it.
  std::shared_ptr<Record> early_;
  std::size_t early_size_ = 0;
};

}  // namespace tooltrace::gateway
