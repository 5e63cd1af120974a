#include "gateway/answer_path.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "store/packing.hpp"

namespace tooltrace::gateway {
namespace {

/// A stream that comes in more pieces than this will be open for a while, so its memory matters.
constexpr std::size_t kPiecesOfSlowStream = 12;
constexpr std::size_t kSmallestShelved = 2000;
constexpr std::size_t kLargestRecordedAnswer = std::size_t{256} << 20U;

}  // namespace

AnswerPath::AnswerPath(std::string& body, protocol::AnswerStage* stage, const Record& record, repair::Mending mending)
    : body_(body), stage_(stage) {
  if (!record.reading) return;
  const Request& request = record.reading->request;
  if (record.exchange.streamed) stream_.emplace(request.protocol);
  if ((mending.fix || mending.recover_calls) && record.exchange.was_accepted())
    repairer_.emplace(request, mending, record.exchange.streamed);
}

std::size_t AnswerPath::advance() {
  if (kept_) return 0;
  const auto now = changes_length() ? net::Clock::now() : net::Clock::time_point();
  if (stage_ != nullptr) stage_->advance(body_, now);
  if (stream_) stream_->advance(served());
  if (repairer_) repairer_->advance(served(), now);
  return served().size() - std::exchange(seen_, served().size());
}

void AnswerPath::finish() {
  if (kept_) return;
  if (stage_ != nullptr) stage_->finish(body_);
  if (repairer_) repairer_->finish(served());
}

std::string_view AnswerPath::take_outgoing() {
  if (kept_) return passing_ = std::exchange(body_, "");
  const bool is_too_large = shelved_bytes_ + body_.size() > kLargestRecordedAnswer;
  if (is_too_large) finish();
  const std::string& outgoing = repairer_ ? repairer_->output() : served();
  const std::string_view fresh = std::string_view(outgoing).substr(std::exchange(forwarded_, outgoing.size()));
  if (!is_too_large) return fresh;
  passing_ = fresh;
  if (stage_ != nullptr) body_ = served();
  kept_ = std::move(body_);
  body_.clear();
  return passing_;
}

bool AnswerPath::shelve(std::vector<trace::Arrival>& arrivals) {
  if (shelf_.empty() && arrivals.size() <= kPiecesOfSlowStream) return false;
  // Streams that began together must not all do this in the same moment.
  const std::size_t wanted =
      kSmallestShelved + (mix(std::bit_cast<std::uintptr_t>(this), shelf_.size()) % kSmallestShelved);
  if (body_.size() < wanted || stage_ != nullptr || kept_ || !stream_ || !stream_->has_read(body_.size()) ||
      (repairer_ && !repairer_->can_restart()))
    return false;
  const bool was_changed = repairer_ && repairer_->output() != body_;
  shelf_.push_back(
      {store::pack(body_), was_changed ? store::pack(repairer_->output()) : "", store::pack_arrivals(arrivals)});
  arrivals.clear();
  shelved_bytes_ += body_.size();
  body_.clear();
  seen_ = forwarded_ = 0;
  stream_->restart();
  if (repairer_) repairer_->restart();
  return true;
}

std::string AnswerPath::with_shelved(std::string rest, bool as_delivered) const {
  if (shelf_.empty()) return rest;
  std::string whole;
  whole.reserve(shelved_bytes_ + rest.size());
  for (const Shelved& part : shelf_)
    store::append_unpacked(whole, as_delivered && !part.delivered.empty() ? part.delivered : part.served);
  return whole += rest;
}

std::vector<trace::Arrival> AnswerPath::with_shelved(std::vector<trace::Arrival> rest) const {
  if (shelf_.empty()) return rest;
  std::vector<trace::Arrival> all;
  for (const Shelved& part : shelf_) std::ranges::copy(store::unpack_arrivals(part.arrivals), std::back_inserter(all));
  std::ranges::copy(rest, std::back_inserter(all));
  return all;
}

void AnswerPath::fill(Record& record, bool is_last) {
  trace::Exchange& exchange = record.exchange;
  if (kept_) {
    exchange.answer = std::move(*kept_);
    exchange.error = "only the first 256 MiB of the answer are recorded";
  } else if (is_last && stage_ == nullptr) {
    exchange.answer = std::move(body_);
  } else {
    exchange.answer = served();
  }
  std::optional<Answer> streamed = stream_ && is_last ? std::optional(stream_->finish(exchange.answer)) : std::nullopt;
  exchange.answer = with_shelved(std::move(exchange.answer), false);
  exchange.arrivals = with_shelved(std::move(exchange.arrivals));
  if (repairer_ && !repairer_->repairs().empty()) {
    exchange.delivered = with_shelved(repairer_->output(), true);
    std::ranges::copy(repairer_->repairs(), std::back_inserter(exchange.repairs));
  }
  if (!record.reading) return;
  const Protocol protocol = record.reading->request.protocol;
  record.reading->answer = streamed ? std::move(*streamed) : trace::read_answer(protocol, exchange, exchange.answer);
  if (exchange.delivered) record.reading->delivered = trace::read_answer(protocol, exchange, *exchange.delivered);
}

}  // namespace tooltrace::gateway
