// What is asked of the server after an answer has gone to the client, to complete its raw completion and prompt.
#pragma once

#include <string>
#include <vector>

#include "capture/harvest.hpp"
#include "capture/inquiry.hpp"
#include "capture/slots.hpp"

namespace tooltrace::capture {

class FollowUp {
 public:
  /// `body` is the request as the server got it, without additions.
  FollowUp(std::string_view server, Crop crop, const Request& request, std::string_view body, const Answer& answer,
           bool may_read_slots);

  [[nodiscard]] std::vector<Question> take_questions() { return std::move(questions_); }
  /// The next request would overwrite what this one is about to read.
  [[nodiscard]] bool reads_slots() const { return slots_.has_value(); }
  Captured conclude(const std::vector<net::Incoming>& answers);
  /// After `conclude`: the server does not show its slots' text.
  [[nodiscard]] bool found_slots_hidden() const { return found_slots_hidden_; }

 private:
  std::size_t ask(Question question);

  Captured captured_;
  SlotClues clues_;
  std::vector<Question> questions_;
  // The places of the questions.
  std::optional<std::size_t> raw_;
  std::optional<std::size_t> prompt_;
  std::optional<std::size_t> slots_;
  bool is_llama_;
  bool found_slots_hidden_ = false;
};

}  // namespace tooltrace::capture
