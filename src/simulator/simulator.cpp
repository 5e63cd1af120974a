#include "simulator/simulator.hpp"

#include "json/write.hpp"
#include "protocol/request_reader.hpp"
#include "protocol/wire.hpp"
#include "servers/profile.hpp"
#include "simulator/contract.hpp"
#include "simulator/generation.hpp"
#include "simulator/tokens.hpp"

namespace tooltrace::simulator {
namespace {

using json::Object;

constexpr std::size_t kReaderBudget = std::size_t{16} << 20U;

class Routes final : public net::Handler {
 public:
  explicit Routes(const Options& options)
      : options_(options), profile_(*servers::find_profile(options.server)), reader_(kReaderBudget, 0) {}

  net::Response refuse(const net::Request& /*head*/, int status, std::string_view message) override {
    return {.status = status, .body = error_body(options_.server, status, message)};
  }

  void handle(net::Request request, std::shared_ptr<net::Reply> reply) override { reply->send(answer(request)); }

 private:
  net::Response answer(const net::Request& request) {
    const std::string_view path = request.path();
    const json::Document body(request.body);
    const bool is_hosted = options_.server == "deepseek";
    if (const auto protocol = protocol::protocol_of(path);
        protocol && request.method == "POST" && (is_hosted || path.starts_with("/v1/"))) {
      return generate(options_, reader_.read(*protocol, request.body), body.root());
    }
    if (path == "/v1/models" || (is_hosted && path == "/models")) {
      const Object model = Object().add("id", "deepseek-v4-pro").add("object", "model").add("owned_by", profile_.owner);
      return {.body = Object().add("object", "list").add("data", json::Array().add(model)).take()};
    }
    if (path == profile_.version_route) return {.body = Object().add(profile_.version_key, "0.35.0+simulated").take()};
    if (path == "/detokenize" && !is_hosted) {
      const bool is_vllm = options_.server == "vllm";
      const std::string text = detokenize(body["tokens"], !is_vllm && !body["skip_special_tokens"].is_false());
      return {.body = Object().add(is_vllm ? "prompt" : "text", text).take()};
    }
    return refuse(request, 404, "Not Found");
  }

  const Options& options_;
  const servers::Profile& profile_;
  protocol::RequestReader reader_;
};

}  // namespace

Simulator::Simulator(Options options) : options_(std::move(options)), server_(options_.listening) {
  server_.start([this](net::Loop& /*loop*/) { return std::make_unique<Routes>(options_); });
}

}  // namespace tooltrace::simulator
