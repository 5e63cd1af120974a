#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "diagnosis/finding.hpp"
#include "gateway/journal.hpp"
#include "json/write.hpp"

namespace tooltrace::gateway {

/// The gateway's log. Lines gather until `flush`, so that a group of exchanges costs one write. Any thread may use it.
class Log {
 public:
  using Sink = std::function<void(std::string_view lines)>;

  /// With `is_json`, each line is a JSON object.
  Log(Sink sink, Sink trouble_sink, bool is_json)
      : sink_(std::move(sink)), trouble_sink_(std::move(trouble_sink)), is_json_(is_json) {}

  /// `calls` are the names of the tools that the answer calls.
  void add(const trace::Exchange& exchange, const Receipt& receipt, std::span<const std::string> calls);
  void add(const diagnosis::Finding& finding);
  void flush();

  /// These do not wait.
  void tell(std::string_view news);
  /// Within one second, repeats and all beyond a few are left out.
  void say(std::string_view trouble);

 private:
  void add_line(std::string_view level, std::string_view message, json::Object fields = {});

  Sink sink_;
  Sink trouble_sink_;
  bool is_json_;
  std::mutex mutex_;
  std::string lines_;
  std::time_t second_ = 0;
  std::string clock_;
  std::time_t troubled_second_ = 0;
  std::set<Hash> troubles_;
};

}  // namespace tooltrace::gateway
