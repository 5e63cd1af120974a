#include "gateway/gateway.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "gateway/core.hpp"
#include "gateway/own_routes.hpp"
#include "gateway/relay.hpp"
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

void remove_login(net::Request& request) {
  constexpr std::array<std::string_view, 3> kAccountHeaders = {"openai-organization", "openai-project",
                                                               "chatgpt-account-id"};
  std::erase_if(request.headers, [&](const Header& field) {
    return trace::is_credential_name(field.name) || std::ranges::count(kAccountHeaders, field.name) > 0;
  });
  trace::Secrets().take_from_url(request.target);
}

/// What the threads that serve sockets have in common, beyond `Shared`.
struct Door {
  std::atomic<std::int64_t> model_calls = 0;
  std::optional<net::LoopThread> pages{std::in_place};
};

class Front final : public net::Handler {
 public:
  Front(const Shared& shared, net::Loop& loop, Door& door) : worker_(shared, loop), door_(door) {}

  std::optional<net::Response> screen(const net::Request& head) override {
    if (const std::optional<std::string> objection = worker_.shared().guard.objection(head))
      return refuse(head, 403, *objection);
    if (!head.target.starts_with('/') || climbs(head.path()))
      return refuse(head, 400, "the path must start with / and have no .. in it");
    if (contains(lower(header(head.headers, "upgrade")), "websocket"))
      return refuse(head, 426, "WebSocket is not relayed; use HTTP");
    const std::string& token = worker_.shared().options.token;
    const auto has_token = [&token](const Header& field) { return field.value.ends_with(token); };
    const bool guards_key = !token.empty() && !worker_.shared().options.api_key.value_or("").empty();
    if (guards_key && !is_own_route(head.path()) && std::ranges::none_of(head.headers, has_token)) {
      return refuse(head, 401, "the request lacks the token that this run gave the agent, so it was not passed on");
    }
    const std::optional<std::int64_t> most = worker_.shared().options.most_requests;
    if (most && protocol::protocol_of(head.target) && ++door_.model_calls > *most)
      return refuse(head, 403, "the run has reached its --max-requests");
    return std::nullopt;
  }

  net::Response refuse(const net::Request& head, int status, std::string_view message) override {
    worker_.shared().log.say(fmt::format("refused a request with {}: {}", status, message));
    return error_response(head.path(), status, message);
  }

  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override {
    if (is_own_route(request.path())) {
      serve_own_route(worker_, *door_.pages, request, reply);
    } else {
      if (!worker_.shared().options.token.empty()) remove_login(request);
      std::make_shared<Relay>(worker_, std::move(reply))->start(std::move(request));
    }
  }

 private:
  Worker worker_;
  Door& door_;
};

}  // namespace

struct Gateway::Parts {
  explicit Parts(Options options) : server(std::make_unique<net::Server>(options.server)), core(std::move(options)) {
    core.guard.accepts_any_address = !server->is_on_loopback();
    core.guard.hosts.push_back(core.options.server.listen);
    server->start([this](net::Loop& loop) { return std::make_unique<Front>(core.shared, loop, door); });
  }

  std::unique_ptr<net::Server> server;
  Core core;
  Door door;
};

Gateway::Gateway(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Gateway::~Gateway() {
  stop();
  parts_->server.reset();
}

std::string Gateway::url() const { return parts_->server->url(); }

const std::string& Gateway::upstream() const { return parts_->core.upstream.shown(); }

bool Gateway::is_on_loopback() const { return parts_->server->is_on_loopback(); }

std::optional<store::EntryId> Gateway::stop(std::vector<trace::Note> last_notes) {
  parts_->server->close();
  parts_->door.pages.reset();
  return parts_->core.finish(std::move(last_notes));
}

}  // namespace tooltrace::gateway
