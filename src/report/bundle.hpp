// A report that is safe to post. Its text comes from the redacted trace. The original gives only its verdict and the
// public reports that it matches.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "redact/kinds.hpp"
#include "trace/line.hpp"

namespace tooltrace::report {

struct BundleSource {
  std::function<void(const std::function<void(trace::Line)>&)> read_lines;
  /// That of `read_run_summary`, or empty.
  std::string run_summary;
};

struct Bundle {
  /// By file name.
  std::vector<std::pair<std::string_view, std::string>> files;
  std::string headline;
  /// Set if the redacted trace does not get the original's verdict and boundary.
  std::string mismatch;
};

/// Throws `Error` if there is no call to a model.
Bundle make_bundle(const BundleSource& source, redact::Kinds kept);

}  // namespace tooltrace::report
