// Makes a trace safe to share by keeping, not by searching: only known structure passes. docs/sharing.md says what.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "redact/body.hpp"
#include "trace/line.hpp"

namespace tooltrace::redact {

class Redactor {
 public:
  explicit Redactor(Kinds kept = 0);
  Redactor(const Redactor&) = delete;
  Redactor& operator=(const Redactor&) = delete;
  ~Redactor() = default;

  /// Give it the lines in their order.
  trace::Line line(const trace::Line& line);
  std::string request(Protocol protocol, const std::string& body);
  /// A sentence that tooltrace wrote, which may quote a server or name a host.
  std::string own_sentence(std::string_view text) { return speech_.of_server(text, Register::own); }
  std::string url(std::string_view url) { return redact_url(url, placeholders_); }

 private:
  trace::Exchange exchange(const trace::Exchange& source);
  std::string answer(const trace::Exchange& source, std::string_view body, std::vector<trace::Arrival>& arrivals);
  Headers headers(const Headers& source);
  std::string member_of_event(const trace::ClientEvent& event, const std::string& key, json::Value value);
  std::string member_of_environment(const std::string& key, json::Value value);
  trace::Note note(const trace::Note& source);

  Placeholders placeholders_;
  Calls calls_{placeholders_};
  Speech speech_{placeholders_, calls_};
  Bodies bodies_{placeholders_, calls_, speech_};
  protocol::RequestReader reader_;
};

}  // namespace tooltrace::redact
