#include <fmt/core.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/common_flags.hpp"
#include "cli/gateway_flags.hpp"
#include "cli/io.hpp"
#include "cli/process.hpp"
#include "cli/quantities.hpp"
#include "cli/viewer_access.hpp"
#include "gateway/gateway.hpp"

namespace tooltrace::cli {
namespace {

struct ServeFlags {
  GatewayFlags gateway{"127.0.0.1:8787", "off"};
  std::string token_variable;
  bool upstream_checks_keys = false;
  std::vector<std::string> keep;
  std::int64_t drain_seconds = 300;
  std::int64_t most_connections = 10'000;
  bool json = false;
};

gateway::Retention retention_of(const std::vector<std::string>& limits) {
  gateway::Retention retention;
  for (const std::string& limit : limits) {
    const std::optional<std::chrono::seconds> age = parse_age(limit);
    const std::optional<std::int64_t> bytes = parse_size(limit);
    if (!age && !bytes)
      throw Error(
          fmt::format("--keep takes an age such as 12h or 30d, or a size such as 500MB or 20GB, not \"{}\"", limit));
    if (age) retention.age = age;
    if (bytes) retention.bytes = bytes;
  }
  return retention;
}

gateway::Options options_of(const ServeFlags& flags) {
  if (flags.drain_seconds < 0 || flags.drain_seconds > 86'400)
    throw Error("--drain-timeout must be from 0 to 86400 seconds");
  if (flags.most_connections < 1) throw Error("--max-connections must be 1 or more");
  gateway::Options options = flags.gateway.resolve();
  options.token = read_token(flags.token_variable.empty() ? "TOOLTRACE_TOKEN" : flags.token_variable);
  if (options.token.empty() && !flags.token_variable.empty())
    throw Error("--token-env takes the name of a variable that holds the token, and that one is not set");
  options.token_rule = gateway::TokenRule::for_everything;
  options.upstream_checks_keys = flags.upstream_checks_keys;
  options.retention = retention_of(flags.keep);
  options.server.most_connections = static_cast<std::size_t>(flags.most_connections);
  options.log = write_error;
  options.logs_json = flags.json;
  return options;
}

int serve(const ServeFlags& flags) {
  gateway::Options options = options_of(flags);
  const ViewerAccess viewer = mount_viewer(options, flags.gateway.store());
  prepare_to_serve();
  StopSignals signals;
  gateway::Gateway gateway(options);
  const auto report = [&](const std::string& news) { flags.json ? gateway.log().tell(news) : tell(news); };
  report(
      fmt::format("listening on {} for {}, recording to {}", gateway.url(), gateway.upstream(), options.store.shown()));
  report(viewer.invitation(gateway.url()));

  if (signals.wait() == SIGTERM) {
    const auto deadline = net::Clock::now() + std::chrono::seconds(flags.drain_seconds);
    gateway.drain([&] { return net::Clock::now() >= deadline || signals.is_raised(); });
  }
  return 0;
}

}  // namespace

Command serve_command() {
  auto flags = std::make_shared<ServeFlags>();
  return {
      .name = "serve",
      .summary = "Relay an agent's requests to a server, and record them",
      .example = "tooltrace serve --upstream http://127.0.0.1:8000   # then give the agent http://127.0.0.1:8787/v1",
      .options = joined(
          flags->gateway.options(),
          std::vector<Option>{
              {"--token-env", &flags->token_variable, "NAME",
               "Serve only callers with the token in this variable (default: TOOLTRACE_TOKEN, if set)"},
              {"--upstream-checks-keys", &flags->upstream_checks_keys, "",
               "Listen beyond loopback without a token, since the upstream checks each caller's key"},
              {"--keep", &flags->keep, "AGE|SIZE", "Prune conversations beyond this, such as 30d or 20GB (repeatable)"},
              {"--drain-timeout", &flags->drain_seconds, "SECONDS",
               "How long open streams may go on after SIGTERM (default: 300)"},
              {"--max-connections", &flags->most_connections, "N",
               "Answer further connections with 503 (default: 10000)"},
              {"--json", &flags->json, "", "Write the log as JSON lines"}}),
      .run = [flags] { return serve(*flags); }};
}

}  // namespace tooltrace::cli
