// Public reports that a finding may be another case of. A match is a hint: builds carry back-ported changes, so no
// version proves anything.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnosis/finding.hpp"
#include "trace/line.hpp"

namespace tooltrace::diagnosis {

struct KnownFault {
  Code code;
  /// Empty for any.
  std::string_view server;
  /// The releases known to have it: from the first, and before the second. Either may be empty.
  std::string_view since;
  std::string_view until;
  /// A pattern that the finding's summary or evidence must hold. Empty for none.
  std::string_view sign;
  std::string_view title;
  /// Under https://github.com/.
  std::string_view report;
  /// As of September 2026.
  std::string_view state;
  std::string_view fix;

  /// Such as "vllm from 0.16.0 before 0.22".
  [[nodiscard]] std::string scope() const;
};

std::span<const KnownFault> known_faults();
std::string report_url(std::string_view path);

std::vector<KnownMatch> match_known_faults(const Finding& finding, const trace::Environment& environment);

}  // namespace tooltrace::diagnosis
