#include "simulator/simulator.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "net/loop.hpp"
#include "protocol/wire.hpp"
#include "simulator/generation.hpp"
#include "simulator/tokens.hpp"
#include "support/error.hpp"

namespace tooltrace::simulator {
namespace {

constexpr std::size_t kReaderBudget = std::size_t{16} << 20U;

std::size_t context_tokens(const Request& request) {
  std::size_t bytes = request.tools->text().size();
  for (const HistoryEntry& entry : request.history) bytes += entry->heap_bytes() - sizeof(Message);
  return bytes / kTokenBytes;
}

/// A request that is being answered. The reply keeps it alive.
class Pending final : public net::Reply::Listener {
 public:
  Pending(net::Loop& loop, std::atomic<std::size_t>& under_way, std::function<void(std::size_t concurrency)> answer)
      : under_way_(under_way), at_start_(++under_way), answer_(std::move(answer)), timer_(loop, [this] {
          const std::size_t concurrency = std::max<std::size_t>(at_start_, under_way_--);
          std::exchange(answer_, nullptr)(concurrency);
        }) {}

  void start(std::chrono::milliseconds latency) { timer_.expire_after(latency); }

  void on_client_closed() override {
    timer_.disarm();
    if (std::exchange(answer_, nullptr)) --under_way_;
  }

 private:
  std::atomic<std::size_t>& under_way_;
  std::size_t at_start_;
  std::function<void(std::size_t)> answer_;
  net::Timer timer_;
};

}  // namespace

class Simulator::Routes final : public net::Handler {
 public:
  Routes(Simulator& owner, net::Loop& loop)
      : owner_(owner),
        options_(owner.options_),
        loop_(loop),
        reader_(kReaderBudget, 0),
        side_(options_, owner.slot_, reader_) {}

  std::optional<net::Response> screen(const net::Request& head) override {
    const std::string& key = options_.key;
    if (key.empty() || header(head.headers, "authorization") == "Bearer " + key ||
        header(head.headers, "x-api-key") == key)
      return std::nullopt;
    return refuse(head, 401, "Authentication Fails, Your api key is invalid");
  }

  net::Response refuse(const net::Request& /*head*/, int status, std::string_view message) override {
    return marked({.status = status, .body = error_body(options_.persona, status, message)});
  }

  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override {
    if (options_.persona == Persona::openrouter && request.target.starts_with("/api/")) request.target.erase(0, 4);
    const std::optional<Protocol> protocol = protocol::protocol_of(request.path());
    const bool is_routed =
        options_.persona == Persona::deepseek || options_.playback || request.target.starts_with("/v1/");
    if (!protocol || request.method != "POST" || !is_routed) {
      reply->send(serve_side_route(request));
      return;
    }
    const auto pending = std::make_shared<Pending>(
        loop_, owner_.under_way_, [this, protocol, request = std::move(request), reply](std::size_t concurrency) {
          deliver(answer(*protocol, request, concurrency), *reply);
        });
    reply->listen(pending);
    pending->start(options_.latency);
  }

 private:
  [[nodiscard]] net::Response marked(net::Response response) const {
    response.headers.push_back({"x-tooltrace-simulation", std::string(name_of(options_.persona))});
    if (options_.persona == Persona::llama) response.headers.push_back({"server", "llama.cpp"});
    return response;
  }

  net::Response serve_side_route(const net::Request& request) {
    const json::Document body(request.body);
    try {
      const std::optional<net::Response> response = side_.answer(request.path(), body.root());
      if (response) return marked(*response);
      if (!is_vllm_or_sglang(options_.persona)) return refuse(request, 404, "Not Found");
      const bool has_route = protocol::protocol_of(request.path()) && request.target.starts_with("/v1/");
      return marked({.status = has_route ? 405 : 404,
                     .body = has_route ? R"({"detail":"Method Not Allowed"})" : R"({"detail":"Not Found"})"});
    } catch (const Error& refusal) {
      return refuse(request, 400, refusal.what());
    }
  }

  Delivery answer(Protocol protocol, const net::Request& incoming, std::size_t concurrency) {
    const json::Document body(incoming.body);
    const Request request = as_read_by(options_.persona, reader_.read(protocol, incoming.body), body.root());
    if (options_.playback) {
      return options_.playback->answer(request).value_or(Delivery{net::Response{
          .status = 404,
          .body = error_body(options_.persona, 404,
                             "The recording has no answer for this turn, in this protocol, with this \"stream\"")}});
    }
    const std::size_t tokens = context_tokens(request);
    const Order order{options_.persona, request, body.root(), owner_.trigger_.draw(request, tokens, concurrency),
                      incoming.target.starts_with("/beta/")};
    Generated generated = generate(order, options_.model, tokens);
    if (generated.sample && options_.persona == Persona::llama) owner_.slot_.keep(*generated.sample);
    return std::move(generated.delivery);
  }

  void deliver(Delivery delivery, net::Reply& reply) const {
    if (delivery.response) {
      const net::Response response = marked(std::move(*delivery.response));
      if (delivery.ending == Delivery::Ending::whole) {
        reply.send(response);
        return;
      }
      reply.start(response.status, response.headers, std::nullopt);
      reply.write(response.body);
    }
    if (delivery.ending == Delivery::Ending::closes) reply.abort();
  }

  Simulator& owner_;
  const Options& options_;
  net::Loop& loop_;
  protocol::RequestReader reader_;
  SideRoutes side_;
};

Simulator::Simulator(Options options)
    : options_(std::move(options)), trigger_(options_.plan), server_(options_.listening) {
  server_.start([this](net::Loop& loop) { return std::make_unique<Routes>(*this, loop); });
}

}  // namespace tooltrace::simulator
