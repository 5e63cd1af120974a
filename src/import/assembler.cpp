#include "import/assembler.hpp"

#include <string_view>
#include <utility>

#include "import/shape.hpp"
#include "json/splice.hpp"
#include "json/write.hpp"
#include "protocol/request_writer.hpp"
#include "protocol/wire.hpp"
#include "servers/fingerprint.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::import {
namespace {

using trace::Exchange;

trace::Note environment_of(const servers::Identity& identity) {
  return trace::Environment{identity.server, identity.version}.to_note();
}

std::string request_of(Protocol protocol, std::string_view list) {
  return json::Object().add(protocol::wire_of(protocol).history_key, json::Raw{list}).take();
}

/// A list that ends in the model's turn is a transcript, and that turn is the answer to the rest.
void split_transcript(Exchange& exchange) {
  const json::Document request(exchange.request);
  const json::Value list = request["messages"];
  const json::Value last = list.at(list.size() - 1);
  if (!last["role"].is("assistant")) return;
  const bool has_calls = last["tool_calls"].is_filled() || contains(last.raw(), R"("tool_use")");
  if (protocol_of_request(request.root()) == Protocol::messages) {
    const std::string content =
        last["content"].is_array()
            ? std::string(last["content"].raw())
            : json::Array().add(json::Object().add("type", "text").add("text", last["content"].string())).take();
    exchange.answer = json::Object()
                          .add("type", "message")
                          .add("role", "assistant")
                          .add("content", json::Raw{content})
                          .add("stop_reason", has_calls ? "tool_use" : "end_turn")
                          .take();
  } else {
    exchange.answer = answer_with(last);
  }
  exchange.status = 200;
  exchange.lacks.answer = false;
  json::Splice splice(exchange.request);
  splice.remove(list, last);
  exchange.request = splice.apply();
}

void take_answer(Exchange& exchange, Exchange& part) {
  if (!protocol::protocol_of(exchange.url)) exchange.url = std::move(part.url);
  exchange.status = part.status;
  exchange.response_headers = std::move(part.response_headers);
  exchange.answer = std::move(part.answer);
  exchange.streamed = part.streamed;
  exchange.lacks.answer = false;
}

void choose_url(Exchange& exchange) {
  if (!exchange.url.empty()) return;
  std::optional<Protocol> protocol = protocol_of_answer(exchange.answer);
  if (!protocol) {
    const json::Document request(exchange.request);
    protocol = protocol_of_request(request.root());
  }
  exchange.url = protocol::path_of(*protocol);
}

}  // namespace

Assembler::Assembler(OnLine on_line, Options options)
    : on_line_(std::move(on_line)),
      server_(std::move(options.server)),
      annotates_traces_(options.annotates_traces),
      knows_server_(!server_.empty()) {}

void Assembler::add(Exchange part) {
  const bool awaits_answer = open_ && open_->lacks.answer;
  // What curl -v shows of the request that it has just been given.
  if (part.lacks.request && part.lacks.answer && awaits_answer) return;
  if (part.lacks.request && awaits_answer) {
    take_answer(*open_, part);
    return;
  }
  if (awaits_answer && open_->lacks.tools && !part.lacks.request) {
    const json::Document listed(open_->request);
    const json::Document sent(part.request);
    const json::Value list = listed[listed["input"].exists() ? "input" : "messages"];
    const std::size_t count = sent[sent["input"].exists() ? "input" : "messages"].size();
    if (count == list.size() || count == list.size() + 1) {
      part.messages_before_serialization = std::string(list.raw());
      open_.reset();
    }
  }
  flush();
  open_ = std::move(part);
}

void Assembler::add_messages(const std::string& list) {
  const json::Document items(list);
  flush();
  open_ = {.request = request_of(holds_responses_items(items.root()) ? Protocol::responses : Protocol::chat, list),
           .lacks = {.tools = true, .answer = true}};
}

Exchange& Assembler::open_for(std::optional<std::string> Exchange::* text) {
  if (open_ && (*open_).*text) flush();
  if (!open_) open_ = {.lacks = {.request = true, .answer = true}};
  return *open_;
}

void Assembler::add_raw(std::string completion) { open_for(&Exchange::raw).raw = std::move(completion); }

void Assembler::add_prompt(std::string prompt) { open_for(&Exchange::prompt).prompt = std::move(prompt); }

void Assembler::add_alone(Exchange exchange) {
  flush();
  emit(std::move(exchange));
}

void Assembler::add_whole(trace::Line line) {
  if (auto* const exchange = std::get_if<Exchange>(&line)) {
    flush();
    emit(std::move(*exchange), annotates_traces_);
    return;
  }
  const trace::Note& note = std::get<trace::Note>(line);
  // A log or an environment may stand between a request and its answer.
  if (note.kind == trace::Note::Kind::client_event || note.kind == trace::Note::Kind::end) flush();
  if (note.kind == trace::Note::Kind::environment && !note.member("server").empty()) {
    knows_server_ = true;
    if (!server_.empty() && note.member("server") != server_) return;
  }
  on_line_(std::move(line));
}

void Assembler::set_fallback(Exchange exchange) {
  if (!fallback_ || !exchange.lacks.answer) fallback_ = std::move(exchange);
}

void Assembler::flush() {
  if (!open_) return;
  Exchange exchange = *std::exchange(open_, std::nullopt);
  if (exchange.lacks.tools && exchange.lacks.answer && !exchange.raw) split_transcript(exchange);
  choose_url(exchange);
  emit(std::move(exchange));
}

void Assembler::identify(const Exchange& exchange) {
  if (!server_.empty() && !std::exchange(has_told_server_, true)) on_line_(environment_of({server_}));
  if (knows_server_) return;
  servers::Identity seen = servers::identify_by_answer(exchange.response_headers, exchange.answer, exchange.streamed);
  if (seen.server.empty()) seen = servers::identify_by_url(exchange.url);
  knows_server_ = !seen.server.empty();
  if (knows_server_) on_line_(environment_of(seen));
}

void Assembler::emit(Exchange exchange, bool may_annotate) {
  // A file from elsewhere may still hold its keys, and evidence quotes URLs and errors.
  trace::remove_credentials(exchange);
  if (exchange.protocol()) {
    has_exchange_ = true;
    if (may_annotate) identify(exchange);
  }
  on_line_(std::move(exchange));
}

void Assembler::finish() {
  flush();
  if (has_exchange_ || !fallback_) return;
  open_ = std::exchange(fallback_, std::nullopt);
  flush();
}

}  // namespace tooltrace::import
