#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "diagnosis/diagnoser.hpp"
#include "json/write.hpp"

namespace tooltrace::report {

/// Reads a trace once, and keeps all that the viewer shows of it but the exact bytes.
class Inspection {
 public:
  Inspection();
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;
  ~Inspection() = default;

  void add(const trace::Line& line);
  /// Call it after the last line. The caller may add to the findings.
  diagnosis::Verdict& finish();

  /// The verdict, and a row for each turn.
  [[nodiscard]] std::string overview(std::string_view title) const;
  /// Unset unless exchange `number` is a call to a model.
  [[nodiscard]] std::optional<std::string> turn(std::int64_t number) const;

 private:
  struct Kept {
    json::Object row;
    json::Object detail;
    std::optional<Message> replay;
  };

  void add_repairs(const trace::Exchange& exchange, const trace::Reading& reading, json::Object& detail);

  protocol::RequestReader reader_;
  diagnosis::Diagnoser diagnoser_;
  diagnosis::Verdict verdict_;
  trace::Note environment_ = trace::Environment().to_note();
  std::string opening_;
  std::int64_t exchanges_ = 0;
  std::map<std::int64_t, Kept> turns_;
};

/// The texts of an exchange that the viewer gives byte for byte, by name.
std::vector<std::pair<std::string_view, std::string_view>> exact_parts(const trace::Exchange& exchange);
/// A shell command that sends the request again. With `sends_key`, it takes the key from `TOOLTRACE_API_KEY`.
std::string curl_command(const trace::Exchange& exchange, bool sends_key);

}  // namespace tooltrace::report
