// Reads what an agent itself says of its calls: its JSON output, its hooks' input or its session log. The formats have
// no line in common, so one reader takes them all and need not be told the agent.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "json/value.hpp"
#include "trace/line.hpp"

namespace tooltrace::agents {

class EventReader {
 public:
  /// Gives whether `line` is one that it knows.
  bool take(json::Value line);

  /// Client events, call by call, and then `end` if the agent said that it had finished.
  [[nodiscard]] std::vector<trace::Note> notes() const;
  [[nodiscard]] bool has_calls() const { return !calls_.empty(); }

 private:
  using Events = std::vector<trace::ClientEvent>;

  bool take_message(json::Value line);
  bool take_hook(json::Value line);
  bool take_codex(json::Value line);
  bool take_opencode(json::Value line);
  bool take_pi(json::Value line);
  bool take_harness(json::Value line);

  Events& receive(json::Value id, json::Value name = {}, json::Value arguments = {});
  Events& latest(json::Value id);

  std::vector<Events> calls_;
  std::unordered_map<std::string, std::size_t> latest_with_id_;
  bool has_finished_ = false;
};

}  // namespace tooltrace::agents
