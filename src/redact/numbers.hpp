#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tooltrace::redact {

/// Stands in for the numbers of arguments. A stand-in lies between the same bounds of the tools' schemas as its
/// number does, and is whole if that is, so it passes or fails the same checks.
class Numbers {
 public:
  void add_bound(double bound) { bounds_.insert(bound); }
  /// Both are JSON.
  std::string stand_in(std::string_view number);

 private:
  double choose(double number);

  std::set<double> bounds_;
  /// By value, and by the digits of a whole number that a double cannot hold.
  std::map<std::pair<double, std::string>, double> chosen_;
  std::set<double> taken_;
  /// By the lower bound of an interval, how many whole numbers have been tried in it.
  std::map<double, double> tried_;
};

}  // namespace tooltrace::redact
