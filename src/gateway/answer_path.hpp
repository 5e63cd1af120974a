// The way of an answer's body through the gateway: from the upstream, through the leg's stage to what is recorded as
// the server's answer, and through the repairs to what the client gets. Where there is no stage, nothing is copied.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/journal.hpp"
#include "net/loop.hpp"
#include "protocol/answer_reader.hpp"
#include "protocol/answer_stage.hpp"
#include "repair/answer_repairer.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {

class AnswerPath {
 public:
  /// `body` is the upstream's, and grows. `exchange` has its status and headers.
  AnswerPath(std::string& body, protocol::AnswerStage* stage, const Record& record, repair::Mending mending);

  [[nodiscard]] bool changes_length() const { return stage_ != nullptr || repairer_.has_value(); }
  /// Takes in what has come, and gives the number of bytes by which the server's answer grew.
  std::size_t advance();
  void finish();
  /// A stream's last event has come.
  [[nodiscard]] bool is_closed() const { return stream_ && stream_->is_closed(); }

  /// What the client has not had yet. The view lasts until the next call.
  std::string_view take_outgoing();
  [[nodiscard]] std::size_t size() const { return shelved_bytes_ + served().size(); }
  /// Compresses what the client has had of a stream, and empties `body` and `arrivals`, if that is worth it.
  /// Gives whether it did.
  bool shelve(std::vector<trace::Arrival>& arrivals);

  /// Puts the bodies and their reading into `record`. Unless `is_last`, they stay here too.
  void fill(Record& record, bool is_last);

 private:
  [[nodiscard]] const std::string& served() const { return stage_ != nullptr ? stage_->output() : body_; }

  [[nodiscard]] std::string with_shelved(std::string rest, bool as_delivered) const;
  [[nodiscard]] std::vector<trace::Arrival> with_shelved(std::vector<trace::Arrival> rest) const;

  std::string& body_;
  protocol::AnswerStage* stage_;
  std::optional<protocol::StreamReader> stream_;
  std::optional<repair::AnswerRepairer> repairer_;
  std::size_t seen_ = 0;
  std::size_t forwarded_ = 0;
  /// Once the answer is too large to keep, what is kept of it. The rest only passes through.
  std::optional<std::string> kept_;
  std::string passing_;

  struct Shelved {
    std::string served;
    /// Empty if it is the same.
    std::string delivered;
    std::string arrivals;
  };
  std::vector<Shelved> shelf_;
  std::size_t shelved_bytes_ = 0;
};

}  // namespace tooltrace::gateway
