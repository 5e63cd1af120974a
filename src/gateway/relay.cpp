#include "gateway/relay.hpp"

#include <fmt/core.h>

#include <utility>

#include "gateway/early_error.hpp"
#include "gateway/forwarding.hpp"
#include "gateway/refusal.hpp"
#include "gateway/request_encoding.hpp"
#include "json/outline.hpp"
#include "support/number.hpp"

namespace tooltrace::gateway {
namespace {

static_assert(net::kBodyPadding >= json::kOutlinePadding, "or every request would be copied to be read");

using trace::Ended;
using State = net::Incoming::State;

/// With more than this waiting for the client, the upstream is not read.
constexpr std::size_t kLargestBacklog = std::size_t{256} << 10U;

constexpr std::size_t kLargestEvent = std::size_t{16} << 20U;
/// How long the end of the body may lag behind a stream's last event before the exchange is recorded without it.
constexpr std::chrono::milliseconds kGrace{20};
constexpr std::chrono::milliseconds kLongestWaitForSlot{300};
/// An error behind a 200 comes at once. A slow answer's head must not wait, or its client may time out.
constexpr std::chrono::seconds kLongestWaitForStart{1};

Micros since(net::Clock::time_point start) { return std::chrono::duration_cast<Micros>(net::Clock::now() - start); }

std::optional<std::size_t> content_length(const Headers& headers) {
  return header(headers, "transfer-encoding").empty() ? parse_number<std::size_t>(header(headers, "content-length"))
                                                      : std::nullopt;
}

bool was_answered(const trace::Exchange& exchange, const Answer& answer) {
  return exchange.was_accepted() && (answer.has_output() || answer.is_complete());
}

}  // namespace

void Relay::start(net::Request request) {
  const Options& options = worker_.core().options;
  trace::Exchange& exchange = record_->exchange;
  exchange.started = now();
  exchange.method = std::move(request.method);
  exchange.request = std::move(request.body);
  exchange.request_headers = std::move(request.headers);
  exchange.url = worker_.core().upstream.url_for(request.target);
  protocol_ = exchange.protocol();
  is_native_ = options.native && (protocol_ || request.path().ends_with("/messages/count_tokens"));
  remove_hop_headers(exchange.request_headers);

  secrets_.take_from_url(request.target);
  const std::string credential(credential_in(exchange.request_headers));
  exchange.caller =
      worker_.caller(credential.empty() && !secrets_.values().empty() ? secrets_.values()[0]
                                                                      : all_credentials_in(exchange.request_headers));
  secrets_.add(credential);
  if (options.api_key || is_native_) {
    replace_credentials(exchange.request_headers, options.api_key.value_or(credential),
                        contains(request.path(), "/messages"));
  }
  if ((protocol_ || is_native_) && !decompress()) {
    reply_->send(refuse(worker_.core(), request.path(), 413,
                        "the request is larger than the limit of 64 MiB when it is decompressed"));
    return;
  }
  record_->cut = worker_.reader().cut(protocol_, exchange.request);
  if (protocol_) record_->reading = {worker_.reader().read(*protocol_, exchange.request, record_->cut)};

  if (protocol_ && record_->reading->request.is_too_deep) {
    reply_->send(
        refuse(worker_.core(), request.path(), 400, "the request's JSON is nested deeper than the limit of 256"));
    return;
  }
  ++worker_.core().metrics.open_exchanges;
  reply_->listen(shared_from_this());
  sent_ = net::Clock::now();
  if (is_native_ || (protocol_ && (options.mending.fix || options.captures_raw))) {
    worker_.after_introduction(exchange.request_headers, [self = shared_from_this()] { self->prepare(); });
  } else {
    prepare();
  }
}

bool Relay::decompress() {
  trace::Exchange& exchange = record_->exchange;
  const std::string_view encoding = header(exchange.request_headers, "content-encoding");
  if (encoding.empty()) return true;
  Decompressed plain = decompress_request(encoding, exchange.request, net::kLargestRequestBody);
  if (plain.outcome != Decompressed::Outcome::whole) return plain.outcome == Decompressed::Outcome::unreadable;
  compressed_ = std::exchange(exchange.request, std::move(plain.body));
  compressed_headers_ = exchange.request_headers;
  std::erase_if(exchange.request_headers, [](const Header& field) { return field.name == "content-encoding"; });
  return true;
}

void Relay::prepare() {
  if (has_ended_) return;
  const Core& core = worker_.core();
  if (protocol_ && core.capture.slot_reads > 0 && since(sent_) < kLongestWaitForSlot) {
    if (!timer_) timer_.emplace(worker_.loop(), [this] { prepare(); });
    timer_->expire_after(std::chrono::milliseconds(1));
    return;
  }
  Mender* const mender = worker_.mender();
  if (mender == nullptr || !record_->reading) {
    open_leg();
    return;
  }
  mender->recall(record_->exchange.caller, record_->reading->request,
                 [self = shared_from_this(), mender](const Mender::KnownTurns& known) {
                   if (self->has_ended_) return;
                   self->attempts_.emplace(self->worker_.core(), mender->repairer(), *self->record_, known);
                   self->open_leg();
                 });
}

void Relay::open_leg() {
  const Core& core = worker_.core();
  if (is_native_) {
    leg_ = make_native_leg(worker_, record_);
  } else {
    leg_ = protocol_ && core.options.captures_raw ? make_capture_leg(worker_, record_) : std::make_unique<Leg>(record_);
  }
  if (std::optional<net::Response> own = leg_->own_answer()) {
    incoming_ = {State::complete, own->status, std::move(own->headers), std::move(own->body)};
    on_progress();
  } else {
    send();
  }
}

void Relay::send() {
  const Leg::Target target = leg_->target();
  const trace::Exchange& exchange = record_->exchange;
  const bool goes_compressed = !compressed_.empty() && target.body.data() == exchange.request.data();
  transfer_ = worker_.client().send(
      {exchange.method, target.url, goes_compressed ? compressed_headers_ : exchange.request_headers,
       goes_compressed ? compressed_ : target.body},
      incoming_, [this] { on_progress(); });
}

bool Relay::holds_for_another_attempt() {
  if (!attempts_ || attempts_->is_last() || !protocol_ || path_ || !incoming_.status) return false;
  const bool has_failed = incoming_.status >= 400;
  // A 200 for a request that went as it came is relayed at once.
  if (!has_failed && (!record_->exchange.forwarded_request || has_waited_for_start_)) return false;
  const AnswerStart start = read_answer_start(*protocol_, incoming_);
  if (start.is_undecided) {
    if (!has_failed && !start_timer_)
      start_timer_.emplace(worker_.loop(), [this] { stop_waiting_for_start(); }).expire_after(kLongestWaitForStart);
    return true;
  }
  if (!start.error || !attempts_->try_another(*start.error)) return false;
  transfer_ = {};
  incoming_ = {};
  start_timer_.reset();
  open_leg();
  return true;
}

void Relay::stop_waiting_for_start() {
  has_waited_for_start_ = true;
  if (!path_ && incoming_.status) on_progress();
}

bool Relay::may_quote_our_key() const {
  const std::optional<std::string>& key = worker_.core().options.api_key;
  return incoming_.status >= 400 && key && !key->empty() && incoming_.body.size() < kLargestBacklog;
}

void Relay::begin_answer() {
  trace::Exchange& exchange = record_->exchange;
  if (may_quote_our_key()) {
    // The client never had this key.
    trace::Secrets ours;
    ours.add(worker_.core().options.api_key.value_or(""));
    ours.mask(incoming_.body);
    std::erase_if(incoming_.headers, [](const Header& field) { return field.name == "content-length"; });
  }
  protocol::AnswerStage* const stage = leg_->begin(incoming_);
  exchange.status = incoming_.status;
  Headers& headers = exchange.response_headers = std::move(incoming_.headers);
  const std::optional<std::size_t> length = content_length(headers);
  const bool is_decoded = std::erase_if(headers, [](const Header& field) {
                            return field.name == "content-encoding" && field.value != "identity";
                          }) > 0;
  remove_hop_headers(headers);
  exchange.streamed = is_event_stream(headers);
  path_.emplace(incoming_.body, stage, *record_, worker_.core().options.mending);
  reply_->start(incoming_.status.value_or(0), headers, is_decoded || path_->changes_length() ? std::nullopt : length);
}

void Relay::take_new_bytes() {
  const std::size_t grown = path_ ? path_->advance() : 0;
  if (grown > 0 && !first_byte_) first_byte_ = since(sent_);
  if (grown > 0 && record_->exchange.streamed) record_->exchange.arrivals.push_back({since(sent_), grown});
}

void Relay::cut_endless_event() {
  const std::string_view open = std::string_view(incoming_.body).substr(std::min(event_begin_, incoming_.body.size()));
  if (open.size() <= kLargestEvent || !path_ || !record_->exchange.streamed) return;
  const std::size_t end = std::max(open.rfind("\n\n") + 1, open.rfind("\n\r\n") + 1);
  event_begin_ += end;
  if (open.size() - end <= kLargestEvent) return;
  incoming_.state = State::failed;
  incoming_.error = "an event of the stream is larger than the limit of 16 MiB";
}

void Relay::on_progress() {
  cut_endless_event();
  leg_->observe(incoming_);
  if (leg_->wants_another_try(incoming_)) {
    transfer_ = {};
    incoming_ = {};
    leg_->prepare_another_try();
    send();
    return;
  }
  if (holds_for_another_attempt()) return;
  if (leg_->is_over()) {
    transfer_ = {};
    incoming_.state = State::complete;
  }
  const bool is_open = incoming_.state == State::open;
  if (incoming_.status && !path_ && !(is_open && (leg_->withholds(incoming_) || may_quote_our_key()))) begin_answer();
  take_new_bytes();
  if (incoming_.state == State::complete) {
    end(Ended::complete);
  } else if (!is_open) {
    end(incoming_.state == State::timed_out ? Ended::timeout : Ended::upstream_closed);
  } else if (path_ && path_->is_closed() && !is_closing_) {
    is_closing_ = is_holding_ = true;
    timer_.emplace(worker_.loop(), [this] { commit_before_close(); }).expire_after(kGrace);
  } else if (path_ && !is_holding_) {
    forward();
  }
}

void Relay::forward() {
  reply_->write(path_->take_outgoing());
  if (reply_->backlog() > kLargestBacklog) transfer_.set_paused(true);
  if (path_->shelve(record_->exchange.arrivals)) event_begin_ = 0;
}

void Relay::complete(const std::shared_ptr<Record>& record, Ended ended) {
  trace::Exchange& exchange = record->exchange;
  exchange.ended = ended;
  exchange.duration = since(sent_);
  exchange.error = incoming_.error;
  if (path_) path_->fill(*record, has_ended_);
  if (leg_) leg_->annotate(exchange);
  if (attempts_ && record->reading && was_answered(exchange, record->reading->answer)) attempts_->remember();
  attempts_.reset();
  const bool was_masked =
      trace::remove_credentials(exchange, record->reading ? &record->reading->answer : nullptr, secrets_);
  if (protocol_ && was_masked) record->reading->answer = trace::read_answer(*protocol_, exchange, exchange.answer);
  if (leg_ && !early_) leg_->follow_up(record);
  record->pack();
  if (std::optional<trace::Note> news = worker_.core().acquaintance.learn_from(*record))
    worker_.core().recorder.submit_environment(std::move(*news));
}

void Relay::commit_before_close() {
  auto early = std::make_shared<Record>(*record_);
  record_->on_settled = nullptr;
  complete(early, Ended::complete);
  early_ = std::move(early);
  early_size_ = path_->size();
  worker_.core().recorder.submit(early_, worker_.loop(), [self = shared_from_this()](bool /*committed*/) {
    self->is_holding_ = false;
    if (!self->has_ended_) self->forward();
  });
}

void Relay::on_client_closed() {
  if (has_ended_) return;
  take_new_bytes();
  end(path_ && path_->is_closed() ? Ended::complete : Ended::client_closed);
}

void Relay::end(Ended ended) {
  has_ended_ = true;
  transfer_ = {};
  timer_.reset();
  start_timer_.reset();
  // A stage words its own failure for a client that is still there, and would make one up for a client that has left.
  if (path_ && ended != Ended::client_closed) path_->finish();
  if (path_) last_bytes_ = path_->take_outgoing();
  const bool has_grown = path_ && path_->size() > early_size_;
  complete(record_, ended);
  if (!path_) last_bytes_ = record_->exchange.error;
  worker_.core().metrics.count_exchange(record_->exchange, protocol_, first_byte_);
  --worker_.core().metrics.open_exchanges;
  auto done = [self = shared_from_this(), ended](bool /*committed*/) { self->end_reply(ended); };
  Recorder& recorder = worker_.core().recorder;
  if (!early_) {
    recorder.submit(std::move(record_), worker_.loop(), std::move(done));
    return;
  }
  auto amend = [record = std::move(record_), early = early_, has_grown](Journal& journal) {
    if (has_grown) journal.writer().set_answer(early->receipt.id, record->packed);
  };
  recorder.submit({std::move(amend), 0, &worker_.loop(), std::move(done)});
}

void Relay::end_reply(Ended ended) {
  if (!path_) {
    const std::string_view route = protocol::wire_of(protocol_.value_or(Protocol::chat)).route;
    reply_->send(error_response(route, ended == Ended::timeout ? 504 : 502,
                                fmt::format("no answer from {}: {}", worker_.core().upstream.shown(), last_bytes_)));
  } else if (ended == Ended::complete) {
    reply_->finish(last_bytes_);
  } else {
    reply_->write(last_bytes_);
    reply_->abort();
  }
}

}  // namespace tooltrace::gateway
