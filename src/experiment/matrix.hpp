// Runs the trials of a matrix. Each is on disk as soon as it is over, so a run can go on after any interruption.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "experiment/matrix_requests.hpp"
#include "experiment/tally.hpp"

namespace tooltrace::experiment {

inline constexpr std::string_view kTrialsFile = "trials.jsonl";

/// Of each trial, the latest outcome. A last line that was cut off is left out.
std::vector<Outcome> read_outcomes(const std::filesystem::path& folder);

class Matrix {
 public:
  struct Options {
    std::size_t repeats = 0;
    std::size_t concurrency = 0;
    std::size_t most_requests = std::numeric_limits<std::size_t>::max();
    std::uint64_t seed = 0;
    /// Runs the real agent once, with at most so many requests, and gives what it recorded. Unset for a recorded
    /// request.
    std::function<std::vector<trace::Line>(const Cell&, std::size_t most_requests)> run_agent;
    std::function<bool()> is_interrupted;
    std::function<void(std::size_t done, std::size_t total, std::size_t lost)> on_progress;
  };

  Matrix(const Design& design, const MatrixRequests& requests, std::filesystem::path folder, Options options);

  /// How many trials of `cell` are still to be made.
  [[nodiscard]] std::size_t due(const Cell& cell) const;

  /// Gives why it stopped early, or nothing.
  std::string run();
  [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }
  [[nodiscard]] std::size_t requests_sent() const { return sent_; }

 private:
  struct Stopped {
    std::string why;
  };

  [[nodiscard]] std::size_t size_of(const Cell& cell) const;
  [[nodiscard]] bool is_due(const Cell& cell, std::size_t trial) const;
  void run_trials(const Cell& cell, std::vector<std::size_t> trials);
  void run_agent(const Cell& cell, std::size_t trial);
  void keep(Outcome outcome, const std::vector<trace::Line>& lines);
  void back_off(const trace::Exchange& exchange);
  void stop_if_told() const;

  const Design& design_;
  const MatrixRequests& requests_;
  std::filesystem::path folder_;
  Options options_;
  std::vector<Outcome> outcomes_;
  std::set<std::pair<std::string, std::size_t>> done_;
  std::map<std::string, std::size_t> refusals_;
  /// The cells that have a counted trial.
  std::set<std::string> working_;
  std::string environment_;
  std::size_t total_ = 0;
  std::size_t made_ = 0;
  std::size_t lost_ = 0;
  std::size_t sent_ = 0;
  std::size_t limits_in_a_row_ = 0;
  std::size_t silences_in_a_row_ = 0;
};

}  // namespace tooltrace::experiment
