#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocol/answer_stage.hpp"
#include "protocol/answer_writer.hpp"
#include "protocol/sse.hpp"
#include "serving/pipeline.hpp"

namespace tooltrace::serving {

/// Turns the stream of a plain completion endpoint into an answer in the client's protocol.
class NativeAnswer final : public protocol::AnswerStage {
 public:
  /// If `forced_opening` is not empty, the content must start with it. The model thinks first, and is interrupted only
  /// if it then starts anything else.
  NativeAnswer(Protocol protocol, protocol::Envelope envelope, Parsing parsing, std::string forced_opening);

  void advance(std::string_view input_so_far, Moment now) override;
  void finish(std::string_view input) override;

  /// The model has to be made to start its call, with a new request.
  [[nodiscard]] bool needs_forcing() const { return needs_forcing_; }
  /// Gives what that request adds to the prompt. The input then starts anew.
  std::string force();

  /// The answer has been ended, by the server or by a stop string.
  [[nodiscard]] bool was_stopped_early() const { return is_over_ && !ending_; }
  /// Why the answer broke off.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] const std::string& raw() const { return raw_; }
  [[nodiscard]] std::int64_t tokens() const { return earlier_tokens_ + usage_.output; }

 private:
  void read_events(std::string_view input, bool is_final);
  void read_chunk(json::Value chunk);
  void take_text(const std::string& piece);
  void end();

  bool streams_;
  std::unique_ptr<protocol::AnswerWriter> writer_;
  Pipeline pipeline_;
  protocol::SseSplitter splitter_;
  json::Document document_;
  std::string raw_;
  /// How much of `raw_` the pipeline has had.
  std::size_t fed_ = 0;
  std::string forced_opening_;
  bool has_thought_ = false;
  bool needs_forcing_ = false;
  std::optional<Finish> ending_;
  protocol::Usage usage_;
  std::int64_t earlier_tokens_ = 0;
  bool is_over_ = false;
  std::string failure_;
  Moment last_output_;
};

}  // namespace tooltrace::serving
