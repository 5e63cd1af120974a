#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "experiment/trial.hpp"
#include "experiment/variation.hpp"
#include "gateway/driver.hpp"
#include "gateway/upstream.hpp"

namespace tooltrace::experiment {

/// One server, as an experiment sees it. Whatever is sent is recorded.
class Lab {
 public:
  /// Finds out who the server is. Throws `Error`, in one line, if it cannot be reached, is silent or refuses the key.
  explicit Lab(const gateway::Options& options);

  /// Without credentials.
  [[nodiscard]] const std::string& base_url() const { return upstream_.shown(); }
  [[nodiscard]] std::string url_of(Protocol protocol) const;
  [[nodiscard]] servers::Identity identity() const { return driver_.identity(); }

  /// The `environment` line of what is known now.
  [[nodiscard]] trace::Note environment() const;

  /// The model to ask for if the user names none. Throws `Error` if the server lists none.
  [[nodiscard]] std::string listed_model() const;

  /// Throws `Error` for a refusal that says nothing of tool calls: of the key, the rate or the path. So does a silence.
  Trial send(Protocol protocol, std::string body, bool expect_call = false);
  /// For any other route. With a body it is a POST.
  trace::Exchange ask(std::string path, std::string body = "");

  /// For several at once, and for a caller that counts refusals itself.
  void start(Protocol protocol, std::string body, std::size_t tag);
  std::optional<gateway::Settled> next(std::chrono::milliseconds wait);
  gateway::Settled wait();
  void require_service(const trace::Exchange& exchange, bool minds_silence = true) const;

  /// Those of a recorded request that say what it means go with every later one.
  void adopt_headers(const Headers& recorded);
  /// Is told of each exchange of `send` and `ask`.
  void watch(std::function<void(const trace::Exchange&)> watcher) { watcher_ = std::move(watcher); }

 private:
  gateway::Upstream upstream_;
  bool has_key_;
  std::chrono::seconds timeout_;
  std::vector<trace::Note> stated_;
  gateway::Driver driver_;
  std::string models_;
  bool has_stalled_ = false;
  Headers headers_;
  std::function<void(const trace::Exchange&)> watcher_;
};

}  // namespace tooltrace::experiment
