#include "gateway/own_routes.hpp"

#include <sstream>

#include "gateway/forwarding.hpp"
#include "gateway/refusal.hpp"
#include "json/write.hpp"
#include "support/error.hpp"
#include "trace/credentials.hpp"
#include "trace/format.hpp"
#include "trace/json_lines.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::string_view kListKey = "messages_before_serialization";

/// A note, or a client's own message list.
using Report = std::variant<trace::Note, std::string>;

Report read_report(json::Value value) {
  const json::Value list =
      value["type"].is(kListKey) && !value[kListKey].exists() ? value["messages"] : value[kListKey];
  if (list.is_array()) return trace::on_one_line(list);
  if (list.exists() || value["type"].is(kListKey)) throw Error("messages_before_serialization must be a list");
  constexpr std::string_view kExpected = "\"type\" must be client_event, environment, server_log or end";
  if (value.is_object() && (!value["type"].is_string() || value["type"].is("exchange")))
    throw Error(std::string(kExpected));
  trace::Note note = std::get<trace::Note>(trace::read_line(value));
  if (note.kind == trace::Note::Kind::unknown) throw Error(std::string(kExpected));
  return note;
}

std::vector<Report> read_reports(std::string body, const trace::Secrets& secrets) {
  std::vector<Report> reports;
  std::istringstream input(std::move(body));
  const auto on_value = [&](json::Value value) {
    if (!value.is_array()) reports.push_back(read_report(value));
    for (const json::Value item : value.items()) reports.push_back(read_report(item));
  };
  trace::read_json_lines(input, "body", on_value,
                         [](const std::string& /*warning*/) { throw Error("body: the last line is cut off"); });
  if (reports.empty()) throw Error("the body holds no event");
  for (Report& report : reports) {
    auto* note = std::get_if<trace::Note>(&report);
    if (note != nullptr && note->kind != trace::Note::Kind::client_event) secrets.mask(note->json);
  }
  return reports;
}

void take_events(Worker& worker, const net::Request& request, const std::shared_ptr<net::Reply>& reply) {
  trace::Secrets secrets;
  secrets.add(credential_in(request.headers));
  secrets.add(worker.core().options.token);
  secrets.add(worker.core().options.api_key.value_or(""));
  std::vector<Report> reports;
  try {
    reports = read_reports(request.body, secrets);
  } catch (const Error& refusal) {
    reply->send(error_response({}, 400, refusal.what()));
    return;
  }
  const auto done = [reply, count = reports.size()](bool committed) {
    reply->send(committed ? net::Response{.body = json::Object().add("recorded", count).take()}
                          : error_response({}, 503, "the store could not be written in time; see the gateway's log"));
  };
  auto write = [reports = std::move(reports)](Journal& journal) {
    for (const Report& report : reports) {
      if (const auto* note = std::get_if<trace::Note>(&report)) {
        journal.add(*note);
      } else {
        journal.add_unserialised(std::get<std::string>(report));
      }
    }
  };
  worker.core().recorder.submit({std::move(write), request.body.size(), &worker.loop(), done});
}

std::string_view last_step(std::string_view path) { return path.substr(path.rfind('/') + 1); }

net::Response health(Core& core, const net::Request& request) {
  json::Object body;
  body.add("status", "ok");
  const Options& options = core.options;
  if (options.token.empty() || has_token(request, options.token) || options.token_rule < TokenRule::for_everything) {
    body.add("upstream", core.upstream.shown())
        .add("recorded", core.metrics.recorded.load())
        .add("unrecorded", core.metrics.unrecorded.load());
  }
  return {.body = body.take()};
}

/// A store that is down is no reason to take the gateway out of service, since traffic flows without it.
net::Response readiness(Core& core, const Door& door) {
  const bool is_draining = door.is_draining;
  return {.status = is_draining ? 503 : 200,
          .body = json::Object()
                      .add("status", is_draining ? "draining" : "ready")
                      .add("recording", !core.recorder.is_behind())
                      .take()};
}

}  // namespace

bool is_own_route(std::string_view path) { return contains(path, kRoot) || path == kRoot.substr(0, kRoot.size() - 1); }

bool is_open_route(std::string_view path) {
  return is_own_route(path) && last_step(path) != "events" && last_step(path) != "metrics";
}

void serve_own_route(Worker& worker, Door& door, const net::Request& request,
                     const std::shared_ptr<net::Reply>& reply) {
  const std::string_view name = last_step(request.path());
  if (name == "health") {
    reply->send(health(worker.core(), request));
  } else if (name == "ready") {
    reply->send(readiness(worker.core(), door));
  } else if (name == "metrics") {
    reply->send({200, {{"content-type", "text/plain; version=0.0.4; charset=utf-8"}}, worker.core().metrics.text()});
  } else if (name == "events" && request.method == "POST") {
    take_events(worker, request, reply);
  } else if (name != "events" && worker.core().options.pages) {
    door.pages->post([&worker, request, asker = std::shared_ptr(reply)]() mutable {
      worker.loop().post(
          [response = worker.core().options.pages(request), asker = std::move(asker)] { asker->send(response); });
    });
  } else {
    reply->send(
        error_response({}, name == "events" ? 405 : 404,
                       "its own routes are GET /_tooltrace/health, ready and metrics, and POST /_tooltrace/events"));
  }
}

}  // namespace tooltrace::gateway
