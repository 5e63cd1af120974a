#pragma once

#include <functional>

#include <string>
#include <vector>

#include "net/client.hpp"

namespace tooltrace::capture {

/// A small request of our own to the upstream. `path` is as a client would ask for it.
struct Question {
  std::string path;
  /// With a body it is a POST.
  std::string body;
};

/// Asks several questions at once, and calls back once: when all are answered, or the time is up. Destroying it cancels
/// it.
class Inquiry {
 public:
  struct Means {
    net::Loop& loop;
    net::Client& client;
    std::function<std::string(std::string_view path)> url_for;
    /// The credentials to ask with.
    Headers headers;
  };

  /// An answer that did not come is still `open`. The callback may destroy the inquiry.
  using Done = std::function<void(std::vector<net::Incoming>)>;

  Inquiry(const Means& means, std::vector<Question> questions, std::chrono::milliseconds patience, Done done);

 private:
  void conclude();

  std::vector<Question> questions_;
  std::vector<net::Incoming> answers_;
  std::vector<net::Transfer> transfers_;
  Done done_;
  net::Timer deadline_;
};

inline bool succeeded(const net::Incoming& answer) {
  return answer.state == net::Incoming::State::complete && answer.status == 200;
}

}  // namespace tooltrace::capture
