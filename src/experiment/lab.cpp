#include "experiment/lab.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "json/write.hpp"
#include "protocol/answer_reader.hpp"
#include "protocol/request_writer.hpp"
#include "servers/fingerprint.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace tooltrace::experiment {
namespace {

/// A list of models takes no work, so a server that is silent this long is not going to answer.
constexpr std::chrono::seconds kGreetingPatience{5};

/// A server can keep a connection alive for ever without answering.
constexpr int kTimeoutsInAll = 5;

net::Request request_for(std::string path, std::string body, Headers headers) {
  headers.push_back({"user-agent", "tooltrace"});
  if (!body.empty()) headers.push_back({"content-type", "application/json"});
  if (path.ends_with("/messages") && header(headers, "anthropic-version").empty())
    headers.push_back({"anthropic-version", "2023-06-01"});
  return {body.empty() ? "GET" : "POST", std::move(path), std::move(headers), std::move(body)};
}

std::string error_text(const trace::Exchange& exchange) {
  constexpr std::size_t kLongest = 160;
  return abridge(protocol::read_whole(Protocol::chat, exchange.answer, true).error.value_or(""), kLongest);
}

}  // namespace

Lab::Lab(const gateway::Options& options)
    : upstream_(options.upstream, options.server_name == "deepseek"),
      has_key_(!options.api_key.value_or("").empty()),
      timeout_(options.server.idle_timeout),
      stated_(options.environment),
      driver_(options) {
  const std::chrono::seconds patience = std::min(timeout_, kGreetingPatience);
  driver_.send(request_for("/v1/models", "", {}), 0, patience);
  trace::Exchange models = wait().exchange;
  if (models.ended == trace::Ended::timeout) {
    throw Error(fmt::format("{} gave no answer within {} s. Check that the server has finished starting", models.url,
                            patience.count()));
  }
  if (!models.status)
    throw Error(fmt::format("cannot reach {}: {}. Check the URL, and that the server runs", base_url(), models.error));
  // A proxy may have no such route, or keep it for itself.
  if (models.status == 401 || models.status == 429) require_service(models);
  models_ = std::move(models.answer);
  driver_.identify();
}

std::string Lab::url_of(Protocol protocol) const {
  return gateway::Upstream(base_url(), upstream_.known_as() == "deepseek").url_for(protocol::path_of(protocol));
}

trace::Note Lab::environment() const {
  const servers::Identity known = identity();
  return trace::merge_environments(trace::Environment{known.server, known.version}.to_note(), stated_);
}

std::string Lab::listed_model() const {
  std::string model = servers::choose_model(models_);
  if (model.empty())
    throw Error(
        fmt::format("{} lists no model at /v1/models. Check the URL, or name the model with --model", base_url()));
  return model;
}

void Lab::require_service(const trace::Exchange& exchange, bool minds_silence) const {
  const int status = exchange.status.value_or(0);
  if (minds_silence && exchange.ended == trace::Ended::timeout && is_blank(exchange.answer))
    throw Error(fmt::format("{} gave no answer within {} s. Raise --timeout if the model is that slow", exchange.url,
                            timeout_.count()));
  std::string_view advice;
  if (status == 401 || status == 403)
    advice = has_key_ ? "Check the key" : "It needs a key: name the variable that holds it with --api-key-env";
  if (status == 402) advice = "Check the account's balance";
  if (status == 429) advice = "That is its rate limit: wait, and try again";
  if (status == 404 || status == 405 || (status >= 300 && status < 400))
    advice = "Check the URL and the model's name, and that the server has this route";
  if (!advice.empty())
    throw Error(fmt::format("{} answered {} ({}). {}", exchange.url, status, error_text(exchange), advice));
}

void Lab::adopt_headers(const Headers& recorded) {
  for (const Header& field : recorded) {
    if ((field.name == "anthropic-version" || field.name == "anthropic-beta") && visible(field.value) == field.value)
      headers_.push_back(field);
  }
}

std::optional<gateway::Settled> Lab::next(std::chrono::milliseconds wait) {
  std::optional<gateway::Settled> settled = driver_.next(wait);
  // We leave only when our patience has run out.
  if (settled && settled->exchange.ended == trace::Ended::client_closed)
    settled->exchange.ended = trace::Ended::timeout;
  return settled;
}

gateway::Settled Lab::wait() {
  for (;;) {
    std::optional<gateway::Settled> settled = next(timeout_);
    if (!settled) continue;
    if (watcher_) watcher_(settled->exchange);
    return std::move(*settled);
  }
}

void Lab::start(Protocol protocol, std::string body, std::size_t tag) {
  net::Request request = request_for(protocol::path_of(protocol), std::move(body), headers_);
  request.method = "POST";
  driver_.send(std::move(request), tag, timeout_ * kTimeoutsInAll);
}

Trial Lab::send(Protocol protocol, std::string body, bool expect_call) {
  start(protocol, std::move(body), 0);
  gateway::Settled settled = wait();
  require_service(settled.exchange);
  if (settled.exchange.ended == trace::Ended::timeout && std::exchange(has_stalled_, true))
    throw Error(fmt::format("{} has stalled twice in mid-answer, for {} s. Raise --timeout if it is that slow",
                            settled.exchange.url, timeout_.count()));
  Trial trial = Trial::of(std::move(settled.exchange), environment(), expect_call);
  trial.conversation = settled.conversation;
  return trial;
}

trace::Exchange Lab::ask(std::string path, std::string body) {
  driver_.send(request_for(std::move(path), std::move(body), {}), 0);
  return wait().exchange;
}

}  // namespace tooltrace::experiment
