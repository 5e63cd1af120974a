#include "gateway/gateway.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "gateway/core.hpp"
#include "gateway/own_routes.hpp"
#include "gateway/refusal.hpp"
#include "gateway/relay.hpp"
#include "support/number.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

/// Such a path could lead out of the upstream's prefix.
bool climbs(std::string_view path) {
  if (!contains(path, "..") && !contains(path, "%2")) return false;
  std::string decoded = lower(path);
  replace_all(decoded, "%2e", ".");
  replace_all(decoded, "%2f", "/");
  return std::ranges::count(split(decoded, '/'), "..") > 0;
}

class Front final : public net::Handler {
 public:
  Front(Core& core, net::Loop& loop, Door& door) : worker_(core, loop), door_(door) {}

  std::optional<net::Response> screen(const net::Request& head) override {
    if (const std::optional<std::string> objection = worker_.core().guard.objection(head))
      return refuse(head, 403, *objection);
    if (!head.target.starts_with('/') || climbs(head.path()))
      return refuse(head, 400, "the path must start with / and have no .. in it");
    if (contains(lower(header(head.headers, "upgrade")), "websocket"))
      return refuse(head, 426, "WebSocket is not relayed; use HTTP");
    const Options& options = worker_.core().options;
    const TokenRule needed = is_own_route(head.path()) ? TokenRule::for_everything : TokenRule::for_relaying;
    if (!options.token.empty() && options.token_rule >= needed && !is_open_route(head.path()) &&
        !has_token(head, options.token))
      return refuse(head, 401,
                    "the request lacks the gateway's token, so it was not passed on. Give that as the API key, or in "
                    "x-tooltrace-token");
    if (is_open_route(head.path()) && (!header(head.headers, "transfer-encoding").empty() ||
                                       parse_number<std::size_t>(header(head.headers, "content-length")) > 0))
      return refuse(head, 400, "of its own routes, only /_tooltrace/events takes a body");
    const std::optional<std::int64_t> most = worker_.core().options.most_requests;
    if (most && protocol::protocol_of(head.target) && ++door_.model_calls > *most)
      return refuse(head, 403, "the run has reached its --max-requests");
    return std::nullopt;
  }

  [[nodiscard]] bool is_vital(const net::Request& head) const override { return head.path() == "/_tooltrace/health"; }

  net::Response refuse(const net::Request& head, int status, std::string_view message) override {
    return gateway::refuse(worker_.core(), head.path(), status, message);
  }

  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override {
    if (is_own_route(request.path())) {
      serve_own_route(worker_, door_, request, reply);
    } else {
      if (!worker_.core().options.token.empty()) remove_token(request, worker_.core().options.token);
      std::make_shared<Relay>(worker_, std::move(reply))->start(std::move(request));
    }
  }

 private:
  Worker worker_;
  Door& door_;
};

/// Throws `Error` if the options would let strangers in.
std::unique_ptr<net::Server> bind_safely(Options& options) {
  auto server = std::make_unique<net::Server>(options.server);
  const bool holds_key = !options.api_key.value_or("").empty();
  if (holds_key || !server->is_on_loopback())
    options.token_rule = std::max(options.token_rule, TokenRule::for_relaying);
  if (server->is_on_loopback() || !options.token.empty() || (options.upstream_checks_keys && !holds_key)) return server;
  throw Error(fmt::format("{} is beyond loopback, so set TOOLTRACE_TOKEN and give callers that as their key{}",
                          options.server.listen,
                          holds_key ? ". Anyone could spend the upstream's key otherwise"
                                    : ", or add --upstream-checks-keys if the upstream turns strangers away"));
}

}  // namespace

struct Gateway::Parts {
  explicit Parts(Options options) : server(bind_safely(options)), core(std::move(options)) {
    core.guard.accepts_any_address = !server->is_on_loopback();
    core.guard.hosts.push_back(core.options.server.listen);
    server->start([this](net::Loop& loop) { return std::make_unique<Front>(core, loop, door); });
    if (const Retention& kept = core.options.retention; kept.age || kept.bytes)
      pruner.emplace(core.options.store, kept, core.log, core.metrics);
  }

  std::unique_ptr<net::Server> server;
  Core core;
  Door door;
  std::optional<Pruner> pruner;
};

Gateway::Gateway(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Gateway::~Gateway() {
  stop();
  parts_->server.reset();
}

std::string Gateway::url() const { return parts_->server->url(); }

const std::string& Gateway::upstream() const { return parts_->core.upstream.shown(); }

Log& Gateway::log() { return parts_->core.log; }

void Gateway::drain(const std::function<bool()>& is_impatient) {
  parts_->door.is_draining = true;
  parts_->server->drain();
  if (const std::size_t open = parts_->core.metrics.open_exchanges; open > 0)
    log().tell(fmt::format("waiting for {} to end. A second signal ends them now", counted(open, "open request")));
  while (parts_->server->connections() > 0 && !is_impatient())
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

std::optional<store::EntryId> Gateway::stop(std::vector<trace::Note> last_notes) {
  parts_->server->close();
  parts_->door.pages.reset();
  const std::optional<store::EntryId> source = parts_->core.finish(std::move(last_notes));
  parts_->pruner.reset();
  return source;
}

}  // namespace tooltrace::gateway
