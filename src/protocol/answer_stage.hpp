#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace tooltrace::protocol {

/// Turns the body of one answer into another as it arrives. It owns no input: pass it all that there is so far.
class AnswerStage {
 public:
  using Moment = std::chrono::steady_clock::time_point;

  virtual ~AnswerStage() = default;

  virtual void advance(std::string_view input_so_far, Moment now) = 0;
  /// No more will come, whether or not the body is whole. Nothing may be left held back.
  virtual void finish(std::string_view input) = 0;

  /// It only ever grows.
  [[nodiscard]] const std::string& output() const { return output_; }

 protected:
  /// Some agents give up on a stream of comments alone, so while text is held back they get an empty delta this often.
  static constexpr std::chrono::seconds kHeartbeat{1};

  std::string& out() { return output_; }

  /// Passes on the blank lines with which a server keeps a client waiting for an answer that is not streamed.
  void pass_leading_blanks(std::string_view input_so_far) {
    const std::size_t end = std::min(input_so_far.find_first_not_of(" \r\n\t", output_.size()), input_so_far.size());
    output_ += input_so_far.substr(output_.size(), end - output_.size());
  }

 private:
  std::string output_;
};

}  // namespace tooltrace::protocol
