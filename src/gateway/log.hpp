#pragma once

#include <ctime>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "diagnosis/finding.hpp"
#include "gateway/journal.hpp"

namespace tooltrace::gateway {

/// The gateway's log. Lines gather until `flush`, so that a group of exchanges costs one write. Any thread may use it.
class Log {
 public:
  using Sink = std::function<void(std::string_view lines)>;

  explicit Log(Sink sink, Sink trouble_sink = {}) : sink_(std::move(sink)), trouble_sink_(std::move(trouble_sink)) {}

  /// Traced text in `line` is made visible.
  void add(std::string_view line);
  void flush();
  /// For a trouble, which does not wait.
  void say(std::string_view line);

 private:
  Sink sink_;
  Sink trouble_sink_;
  std::mutex mutex_;
  std::string lines_;
  std::time_t second_ = 0;
  std::string clock_;
};

/// Such as "POST /v1/chat/completions 200 153 ms, calls read_file".
std::string describe(const Record& record);
std::string describe(const diagnosis::Finding& finding);

}  // namespace tooltrace::gateway
