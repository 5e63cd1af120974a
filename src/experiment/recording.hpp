#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "experiment/trial.hpp"
#include "repair/request_repairer.hpp"

namespace tooltrace::experiment {

/// A trace that an experiment starts from.
class Recording {
 public:
  /// `is_own` says that a gateway recorded it here, so that its URLs are the user's. Throws `Error` if it has no call
  /// to a model.
  Recording(std::vector<trace::Line> lines, bool is_own);

  [[nodiscard]] const std::vector<trace::Line>& lines() const { return lines_; }
  [[nodiscard]] bool is_own() const { return is_own_; }
  [[nodiscard]] const diagnosis::Verdict& verdict() const { return verdict_; }
  /// Of the server that answered this call to a model.
  [[nodiscard]] trace::Note environment(std::int64_t number) const { return environments_.at(number)->to_note(); }

  /// `asked` unless it is -1. Else that of the cause, of the first finding, or the last. Throws `Error`.
  [[nodiscard]] std::int64_t choose(std::int64_t asked) const;
  [[nodiscard]] const trace::Exchange& exchange(std::int64_t number) const;
  /// The weightiest finding of that exchange, if it has one.
  [[nodiscard]] const diagnosis::Finding* finding_at(std::int64_t number) const;

  /// What `other` does to the history, had it been sent in place of that exchange.
  [[nodiscard]] diagnosis::Findings findings_in_place_of(std::int64_t number, const trace::Exchange& other) const;

  /// The request as `--fix` would have sent it. Without `restores`, reasoning is only moved to the server's field.
  [[nodiscard]] std::string mended(std::int64_t number, const repair::ServerHabits& habits, bool restores = true) const;

 private:
  std::vector<trace::Line> lines_;
  bool is_own_;
  std::vector<std::size_t> exchanges_;
  std::map<std::int64_t, std::shared_ptr<const trace::Environment>> environments_;
  diagnosis::Verdict verdict_;
};

/// The URL of a call to a model, without its route and its query.
std::string base_url_of(const trace::Exchange& exchange);

}  // namespace tooltrace::experiment
