// What is asked of the server after an answer has gone to the client, to complete its raw completion and prompt.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capture/harvest.hpp"
#include "capture/inquiry.hpp"
#include "capture/slots.hpp"

namespace tooltrace::capture {

class FollowUp {
 public:
  /// `body` is the request as the server got it, without additions. `may_ask` is false if the server is known not to
  /// answer the method's own route.
  FollowUp(std::string_view server, Method method, Crop crop, const Request& request, std::string_view body,
           const Answer& answer, bool may_ask);

  /// What is to be asked next. Give the answers to `read`, which may raise more questions.
  [[nodiscard]] std::vector<Question> take_questions() { return std::exchange(questions_, {}); }
  void read(const std::vector<net::Incoming>& answers);
  [[nodiscard]] bool has_questions() const { return !questions_.empty(); }
  Captured conclude();

  /// The next request would overwrite what this one is about to read.
  [[nodiscard]] bool reads_slots() const { return slots_.has_value(); }
  /// Set after `read` if the server does not show its slots' text, or does not render prompts.
  [[nodiscard]] std::optional<Method> unsupported() const { return unsupported_; }

 private:
  std::size_t ask(Question question);
  std::size_t ask_to_detokenize(std::string_view ids);
  void read_slots(const net::Incoming& answer);
  [[nodiscard]] std::string why_no_raw() const;

  std::string server_;
  std::string model_;
  Protocol protocol_;
  bool is_too_large_;
  bool has_output_ids_;
  Captured captured_;
  SlotClues clues_;
  std::vector<Question> questions_;
  // The places of the open questions.
  std::optional<std::size_t> raw_;
  std::optional<std::size_t> prompt_;
  std::optional<std::size_t> rendering_;
  std::optional<std::size_t> slots_;
  std::optional<Method> unsupported_;
};

}  // namespace tooltrace::capture
