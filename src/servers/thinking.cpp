#include "servers/thinking.hpp"

namespace tooltrace::servers {

std::vector<Switch> thinking_switches(std::string_view server, Protocol protocol) {
  std::vector<Switch> switches;
  if (server == "vllm" || server == "sglang") switches.push_back({"chat_template_kwargs", "thinking", "true", "false"});
  if (server == "llama.cpp") switches.push_back({"chat_template_kwargs", "enable_thinking", "true", "false"});
  if (protocol == Protocol::messages) {
    switches.push_back({"thinking", "", R"({"type":"enabled","budget_tokens":1024})", R"({"type":"disabled"})"});
  } else if (protocol == Protocol::responses) {
    switches.push_back({"reasoning", "effort", R"("high")", R"("none")"});
  } else if (server == "ollama") {
    switches.push_back({"reasoning_effort", "", R"("high")", R"("none")"});
  } else if (server == "openrouter") {
    switches.push_back({"reasoning", "enabled", "true", "false"});
  } else if (switches.empty()) {
    switches.push_back({"thinking", "", R"({"type":"enabled"})", R"({"type":"disabled"})"});
  }
  return switches;
}

}  // namespace tooltrace::servers
