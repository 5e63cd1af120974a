#include "cli/gateway_flags.hpp"

#include <fmt/core.h>

#include "cli/common_flags.hpp"
#include "gateway/upstream.hpp"
#include "servers/profile.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"

namespace tooltrace::cli {
namespace {

constexpr std::int64_t kMostThreads = 1024;
constexpr std::int64_t kLongestIdleSeconds = 86'400;

}  // namespace

std::vector<Option> GatewayFlags::options() {
  return {
      {"--upstream", &options_.upstream, "URL", "The server's base URL, with or without /v1"},
      {"--listen", &options_.server.listen, "HOST:PORT",
       fmt::format("Where to listen (default: {})", options_.server.listen)},
      store_.option(),
      {"--api-key-env", &api_key_variable_, "NAME", "Send the key in this variable in place of the client's"},
      {"--server", &options_.server_name, "NAME", fmt::format("What the upstream is: {}", servers::kNames)},
      {"--fix", &options_.mending.fix, "",
       "Restore reasoning that the client dropped, put it in the server's field, and make other repairs that lose "
       "nothing"},
      {"--recover-calls", &options_.mending.recover_calls, "",
       "Turn complete DSML that the server left in its text into calls"},
      {"--raw", &raw_, "auto|off",
       fmt::format("Capture the raw completion and the prompt where the server can give them (default: {})", raw_)},
      {"--native", &options_.native, "",
       "Render the prompt and parse the completion here, and use only the server's plain completion endpoint"},
      dialect_option(dialect_),
      environment_option(environment_files_),
      {"--ca-file", &options_.ca_file, "FILE", "Trust the certificates in this PEM file"},
      {"--allow-host", &options_.allowed_hosts, "NAME", "Accept this name in the Host header (repeatable)"},
      {"--allow-origin", &options_.allowed_origins, "ORIGIN",
       "Accept requests from web pages at this origin (repeatable)"},
      {"--idle-timeout", &idle_seconds_, "SECONDS",
       fmt::format("How long either side may be silent (default: {})", idle_seconds_)},
      {"--threads", &threads_, "N", "Threads that relay (default: one for each core)"},
  };
}

void GatewayFlags::assume_usual_key_variable() {
  if (!api_key_variable_.empty() || options_.upstream.empty()) return;
  if (gateway::Upstream(options_.upstream, options_.server_name == "deepseek").known_as() != "deepseek") return;
  if (!is_blank(environment_variable("DEEPSEEK_API_KEY"))) {
    api_key_variable_ = "DEEPSEEK_API_KEY";
  } else if (options_.server_name.empty()) {
    throw Error("hosted DeepSeek needs a key: set DEEPSEEK_API_KEY, or name another variable with --api-key-env");
  }
}

gateway::Options GatewayFlags::resolve() const {
  if (options_.upstream.empty()) throw Error("--upstream is required, such as --upstream http://127.0.0.1:8000");
  if (threads_ < 0 || threads_ > kMostThreads) throw Error("--threads must be from 1 to 1024");
  if (idle_seconds_ < 1 || idle_seconds_ > kLongestIdleSeconds)
    throw Error("--idle-timeout must be from 1 to 86400 seconds");
  require_certificates(options_.ca_file);
  require_known_server(options_.server_name);
  if (raw_ != "auto" && raw_ != "off") throw Error("--raw must be auto or off");
  gateway::Options options = options_;
  options.captures_raw = raw_ == "auto";
  if (!dialect_.empty()) options.dialect = &dsml::dialect_named(dialect_);
  options.store = store_.location();
  options.environment = read_environment(environment_files_);
  options.server.threads = static_cast<std::size_t>(threads_);
  options.server.idle_timeout = std::chrono::seconds(idle_seconds_);
  if (!api_key_variable_.empty()) options.api_key = read_key(api_key_variable_);
  return options;
}

}  // namespace tooltrace::cli
