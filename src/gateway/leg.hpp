// The upstream half of an exchange: what is sent there, and what is made of the answer. This class passes both as they
// are, and the ones derived from it capture the raw completion or do the server's serving for it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/journal.hpp"
#include "net/client.hpp"
#include "net/http.hpp"
#include "protocol/answer_stage.hpp"

namespace tooltrace::gateway {

class Leg {
 public:
  struct Target {
    std::string_view url;
    std::string_view body;
  };

  explicit Leg(std::shared_ptr<Record> record) : record_(std::move(record)) {}
  Leg(const Leg&) = delete;
  Leg& operator=(const Leg&) = delete;
  virtual ~Leg() = default;

  /// Set if the upstream is not to be asked.
  virtual std::optional<net::Response> own_answer() { return std::nullopt; }
  /// The views last until `prepare_another_try`.
  virtual Target target() {
    const trace::Exchange& exchange = record_->exchange;
    return {exchange.url, exchange.forwarded_request ? *exchange.forwarded_request : exchange.request};
  }

  /// Is told of all progress, before anything else is asked.
  virtual void observe(const net::Incoming& /*answer*/) {}
  /// Whether the client is to get nothing, not even the head, until this answer is whole.
  [[nodiscard]] virtual bool withholds(const net::Incoming& /*answer*/) const { return false; }
  /// Whether this answer is given up, and the new `target` asked.
  [[nodiscard]] virtual bool wants_another_try(const net::Incoming& /*answer*/) const { return false; }
  virtual void prepare_another_try() {}
  /// May change the answer as it stands. Gives the stage that its body must pass, if there is one.
  virtual protocol::AnswerStage* begin(net::Incoming& /*answer*/) { return nullptr; }
  /// The client's answer is whole, although the upstream has more.
  [[nodiscard]] virtual bool is_over() const { return false; }

  /// Adds what it knows to the exchange, before that is recorded.
  virtual void annotate(trace::Exchange& /*exchange*/) {}
  /// Starts any work that comes after the answer. `recorded` is about to go to the recorder.
  virtual void follow_up(const std::shared_ptr<Record>& /*recorded*/) {}

 protected:
  [[nodiscard]] Record& record() const { return *record_; }

 private:
  std::shared_ptr<Record> record_;
};

class Worker;

/// Both are for a call to a model. The second also counts the tokens of a Messages request.
std::unique_ptr<Leg> make_capture_leg(Worker& worker, std::shared_ptr<Record> record);
std::unique_ptr<Leg> make_native_leg(Worker& worker, std::shared_ptr<Record> record);

}  // namespace tooltrace::gateway
