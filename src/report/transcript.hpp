#pragma once

#include <cstddef>
#include <string>

#include "protocol/request_reader.hpp"
#include "report/terminal.hpp"
#include "trace/line.hpp"

namespace tooltrace::report {

/// Shows a conversation line by line: what each request added, what came back, and what the agent did.
class Transcript {
 public:
  /// Without `in_full`, long texts are abridged.
  Transcript(Terminal terminal, bool in_full);

  std::string text_of(const trace::Line& line);

 private:
  std::string exchange_text(const trace::Exchange& exchange);
  [[nodiscard]] std::string message_text(const Message& message) const;
  [[nodiscard]] std::string row(std::string_view label, std::string_view text) const;

  Terminal terminal_;
  bool in_full_;
  protocol::RequestReader reader_;
  std::size_t exchanges_ = 0;
};

}  // namespace tooltrace::report
