#include "gateway/gateway.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>

#include "gateway/own_routes.hpp"
#include "gateway/relay.hpp"
#include "gateway/worker.hpp"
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

class Front final : public net::Handler {
 public:
  Front(const Shared& shared, net::Loop& loop) : worker_(shared, loop) {}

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
    return std::nullopt;
  }

  net::Response refuse(const net::Request& head, int status, std::string_view message) override {
    worker_.shared().log.say(fmt::format("refused a request with {}: {}", status, message));
    return error_response(head.path(), status, message);
  }

  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override {
    if (is_own_route(request.path())) {
      serve_own_route(worker_, request, reply);
    } else {
      if (!worker_.shared().options.token.empty()) remove_login(request);
      std::make_shared<Relay>(worker_, std::move(reply))->start(std::move(request));
    }
  }

 private:
  Worker worker_;
};

}  // namespace

struct Gateway::Parts {
  explicit Parts(Options given)
      : options(std::move(given)),
        upstream(options.upstream, options.server_name == "deepseek"),
        server(std::make_unique<net::Server>(options.server)),
        guard{options.allowed_hosts, options.allowed_origins, !server->is_on_loopback()},
        acquaintance(options.server_name.empty() ? std::string(upstream.known_as()) : options.server_name),
        log(options.log, options.trouble_log),
        store(options.store, store::Store::IfMissing::create),
        recorder(store, log),
        shared{options, upstream, guard, acquaintance, capture, recorder, log, store.secret(), store.seed()} {
    guard.hosts.push_back(options.server.listen);
    server->start([this](net::Loop& loop) { return std::make_unique<Front>(shared, loop); });
  }

  Options options;
  Upstream upstream;
  std::unique_ptr<net::Server> server;
  Guard guard;
  Acquaintance acquaintance;
  CaptureState capture;
  Log log;
  store::Store store;
  Recorder recorder;
  Shared shared;
};

Gateway::Gateway(Options options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Gateway::~Gateway() {
  stop();
  parts_->server.reset();
}

std::string Gateway::url() const { return parts_->server->url(); }

const std::string& Gateway::upstream() const { return parts_->upstream.shown(); }

bool Gateway::is_on_loopback() const { return parts_->server->is_on_loopback(); }

std::optional<store::EntryId> Gateway::stop(std::vector<trace::Note> last_notes) {
  parts_->server->close();
  // Each has a deadline of its own.
  while (parts_->capture.follow_ups > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!last_notes.empty()) {
    parts_->recorder.submit({.write = [notes = std::move(last_notes)](Journal& journal) {
      for (const trace::Note& note : notes) journal.add(note);
    }});
  }
  parts_->recorder.stop();
  return parts_->recorder.source();
}

}  // namespace tooltrace::gateway
