#pragma once

#include <string>
#include <vector>

#include "diagnosis/verdict.hpp"
#include "redact/kinds.hpp"
#include "trace/line.hpp"

namespace tooltrace::report {

/// GitHub's limit for an issue, in characters. Ours is counted in bytes, which are never fewer.
inline constexpr std::size_t kLongestIssue = 65'536;

/// All of it is redacted.
struct IssueFacts {
  const std::vector<trace::Line>& lines;
  const diagnosis::Verdict& verdict;

  /// Reports that the original matches. Redaction can hide what they are recognised by.
  std::vector<const diagnosis::KnownFault*> known;
  /// Markdown about a probe, a matrix or a frozen pair.
  std::string run;
  /// Set for a probe, whose trace holds requests that fail on purpose: "pass", "fail" or "unknown".
  std::string probe_result;
  /// Set if redaction changed the verdict.
  std::string mismatch;
  redact::Kinds kept = 0;
};

/// Such as "broken at parser".
std::string issue_title(const IssueFacts& facts);
std::string issue_markdown(const IssueFacts& facts);

}  // namespace tooltrace::report
