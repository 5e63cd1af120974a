#include "gateway/relay.hpp"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "gateway/forwarding.hpp"

namespace tooltrace::gateway {
namespace {

using trace::Ended;
using State = net::Incoming::State;

/// With more than this waiting for the client, the upstream is not read.
constexpr std::size_t kLargestBacklog = std::size_t{256} << 10U;
constexpr std::size_t kLargestRecordedAnswer = std::size_t{256} << 20U;
/// How long the end of the body may lag behind a stream's last event before the exchange is recorded without it.
constexpr std::chrono::milliseconds kGrace{20};

Micros since(net::Clock::time_point start) { return std::chrono::duration_cast<Micros>(net::Clock::now() - start); }

std::optional<std::size_t> content_length(const Headers& headers) {
  const std::string_view text = header(headers, "content-length");
  std::size_t length = 0;
  const bool is_number = std::from_chars(text.begin(), text.end(), length).ec == std::errc();
  return is_number && header(headers, "transfer-encoding").empty() ? std::optional(length) : std::nullopt;
}

}  // namespace

net::Response error_response(std::string_view target, int status, std::string_view message) {
  std::string_view type = status >= 500 ? "api_error" : "invalid_request_error";
  if (status == 403) type = "permission_error";
  if (status == 413) type = "request_too_large";
  const std::optional<Protocol> protocol =
      contains(target, "/messages") ? Protocol::messages : protocol::protocol_of(target);
  return {.status = status, .body = protocol::write_error(protocol, type, fmt::format("tooltrace: {}", message))};
}

void Relay::start(net::Request request) {
  const Shared& shared = worker_.shared();
  trace::Exchange& exchange = record_->exchange;
  exchange.started = now();
  exchange.method = std::move(request.method);
  exchange.request = std::move(request.body);
  exchange.request_headers = std::move(request.headers);
  exchange.url = shared.upstream.url_for(request.target);
  protocol_ = exchange.protocol();
  remove_hop_headers(exchange.request_headers);

  secrets_.take_from_url(request.target);
  const std::string_view credential = credential_in(exchange.request_headers);
  exchange.caller =
      worker_.caller(credential.empty() && !secrets_.values().empty() ? secrets_.values()[0] : credential);
  if (const std::optional<std::string>& key = shared.options.api_key) {
    secrets_.add(credential);
    replace_credentials(exchange.request_headers, *key, contains(request.path(), "/messages"));
  }

  reply_->listen(shared_from_this());
  sent_ = net::Clock::now();
  transfer_ = worker_.client().send({exchange.method, exchange.url, exchange.request_headers, exchange.request},
                                    incoming_, [this] { on_progress(); });
  // The body is still in the processor's cache now, and will not be when the answer has come.
  record_->cut = worker_.reader().cut(protocol_, exchange.request);
  if (protocol_) record_->reading = {worker_.reader().read(*protocol_, exchange.request, record_->cut)};
}

void Relay::begin_answer() {
  trace::Exchange& exchange = record_->exchange;
  has_begun_ = true;
  exchange.status = incoming_.status;
  Headers& headers = exchange.response_headers = std::move(incoming_.headers);
  std::optional<std::size_t> length = content_length(headers);
  const auto is_decoded = [](const Header& field) {
    return field.name == "content-encoding" && field.value != "identity";
  };
  if (std::erase_if(headers, is_decoded) > 0) length.reset();
  remove_hop_headers(headers);
  exchange.streamed = contains(lower(header(headers, "content-type")), "text/event-stream");
  if (exchange.streamed && protocol_) stream_.emplace(*protocol_);
  reply_->start(incoming_.status.value_or(0), headers, length);
}

void Relay::take_new_bytes() {
  const std::size_t size = incoming_.body.size();
  if (size == taken_ || kept_) return;
  if (record_->exchange.streamed) record_->exchange.arrivals.push_back({since(sent_), size - taken_});
  taken_ = size;
  if (stream_) stream_->advance(incoming_.body);
}

void Relay::on_progress() {
  if (incoming_.status && !has_begun_) begin_answer();
  take_new_bytes();
  if (incoming_.state == State::complete) {
    end(Ended::complete);
  } else if (incoming_.state != State::open) {
    end(incoming_.state == State::timed_out ? Ended::timeout : Ended::upstream_closed);
  } else if (stream_ && stream_->is_closed() && !grace_) {
    is_holding_ = true;
    grace_.emplace(worker_.loop(), [this] { commit_before_close(); });
    grace_->expire_after(kGrace);
  } else if (has_begun_ && !is_holding_) {
    forward();
  }
}

void Relay::forward() {
  reply_->write(std::string_view(incoming_.body).substr(std::exchange(forwarded_, incoming_.body.size())));
  if (reply_->backlog() > kLargestBacklog) transfer_.set_paused(true);
  if (!kept_ && forwarded_ > kLargestRecordedAnswer) kept_ = std::move(incoming_.body);
  if (!kept_) return;
  incoming_.body.clear();
  forwarded_ = 0;
}

void Relay::complete(Record& record, Ended ended, std::string answer) {
  trace::Exchange& exchange = record.exchange;
  exchange.answer = std::move(answer);
  exchange.ended = ended;
  exchange.duration = since(sent_);
  exchange.error = kept_ ? "the answer was relayed whole, but only its first 256 MiB are recorded" : incoming_.error;
  const auto read = [&](bool use_stream) {
    if (!record.reading || !protocol_) return;
    record.reading->answer =
        use_stream && stream_ ? stream_->finish(exchange.answer) : trace::read_answer(*protocol_, exchange);
  };
  read(&record == record_.get());
  const bool holds_model_answer =
      record.reading && record.reading->answer.has_output() && !record.reading->answer.error;
  trace::remove_credentials(exchange, holds_model_answer, secrets_);
  if (!holds_model_answer) read(false);  // A key that the server quoted is masked now.
  record.pack();
}

void Relay::commit_before_close() {
  auto early = std::make_shared<Record>(*record_);
  complete(*early, Ended::complete, incoming_.body);
  early_size_ = incoming_.body.size();
  early_id_ = std::make_shared<store::EntryId>();
  const auto go_on = [self = shared_from_this()](bool /*committed*/) {
    self->is_holding_ = false;
    if (self->transfer_) self->forward();
  };
  worker_.shared().recorder.submit(std::move(early), worker_.loop(), go_on, early_id_);
}

void Relay::on_client_closed() {
  if (!transfer_) return;
  take_new_bytes();
  end(stream_ && stream_->is_closed() ? Ended::complete : Ended::client_closed);
}

void Relay::end(Ended ended) {
  transfer_ = {};
  if (grace_) grace_->disarm();
  last_bytes_ = std::string_view(incoming_.body).substr(forwarded_);
  const bool has_grown = incoming_.body.size() > early_size_;
  complete(*record_, ended, std::move(kept_ ? *kept_ : incoming_.body));
  if (!has_begun_) last_bytes_ = record_->exchange.error;
  auto done = [self = shared_from_this(), ended](bool /*committed*/) { self->end_reply(ended); };
  Recorder& recorder = worker_.shared().recorder;
  if (!early_id_) {
    recorder.submit(std::move(record_), worker_.loop(), std::move(done));
    return;
  }
  auto amend = [record = std::move(record_), id = early_id_, has_grown](Journal& journal) {
    if (has_grown) journal.writer().set_answer(*id, record->packed);
  };
  recorder.submit({std::move(amend), 0, &worker_.loop(), std::move(done)});
}

void Relay::end_reply(Ended ended) {
  if (!has_begun_) {
    const std::string_view route = protocol::wire_of(protocol_.value_or(Protocol::chat)).route;
    reply_->send(error_response(route, ended == Ended::timeout ? 504 : 502,
                                fmt::format("no answer from {}: {}", worker_.shared().upstream.shown(), last_bytes_)));
  } else if (ended == Ended::complete) {
    reply_->finish(last_bytes_);
  } else {
    reply_->write(last_bytes_);
    reply_->abort();
  }
}

}  // namespace tooltrace::gateway
