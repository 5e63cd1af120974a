#include <fmt/core.h>

#include <memory>

#include "cli/gateway_flags.hpp"
#include "cli/io.hpp"
#include "cli/process.hpp"
#include "cli/viewer_access.hpp"
#include "gateway/gateway.hpp"

namespace tooltrace::cli {
namespace {

int serve(const GatewayFlags& flags) {
  gateway::Options options = flags.resolve();
  options.log = write_error;
  const ViewerAccess viewer = mount_viewer(options, flags.store());
  prepare_to_serve();
  StopSignals signals;
  const gateway::Gateway gateway(options);
  tell(fmt::format("listening on {} for {}, recording to {}", gateway.url(), gateway.upstream(),
                   options.store.string()));
  viewer.announce(gateway.url());
  if (options.api_key && !gateway.is_on_loopback())
    tell("warning: anyone who can reach this address can spend the key");
  signals.wait();
  return 0;
}

}  // namespace

Command serve_command() {
  auto flags = std::make_shared<GatewayFlags>("127.0.0.1:8787", "off");
  return {
      .name = "serve",
      .summary = "Relay an agent's requests to a server, and record them",
      .example = "tooltrace serve --upstream http://127.0.0.1:8000   # then give the agent http://127.0.0.1:8787/v1",
      .options = flags->options(),
      .run = [flags] { return serve(*flags); }};
}

}  // namespace tooltrace::cli
