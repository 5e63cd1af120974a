#include "capture/inquiry.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::capture {

Inquiry::Inquiry(const Means& means, std::vector<Question> questions, std::chrono::milliseconds patience, Done done)
    : questions_(std::move(questions)),
      answers_(questions_.size()),
      done_(std::move(done)),
      deadline_(means.loop, [this] { conclude(); }) {
  const auto on_progress = [this] {
    if (std::ranges::count(answers_, net::Incoming::State::open, &net::Incoming::state) == 0) conclude();
  };
  for (std::size_t index = 0; index < questions_.size(); ++index) {
    const Question& question = questions_[index];
    Headers headers = means.headers;
    if (!question.body.empty()) headers.push_back({"content-type", "application/json"});
    transfers_.push_back(means.client.send(
        {question.body.empty() ? "GET" : "POST", means.url_for(question.path), headers, question.body}, answers_[index],
        on_progress));
  }
  deadline_.expire_after(questions_.empty() ? std::chrono::milliseconds(0) : patience);
}

void Inquiry::conclude() {
  deadline_.disarm();
  transfers_.clear();
  std::exchange(done_, nullptr)(std::move(answers_));
}

}  // namespace tooltrace::capture
