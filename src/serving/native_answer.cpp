#include "serving/native_answer.hpp"

#include <utility>

#include "dsml/tokens.hpp"
#include "protocol/wire.hpp"

namespace tooltrace::serving {

NativeAnswer::NativeAnswer(Protocol protocol, protocol::Envelope envelope, Parsing parsing, std::string forced_opening)
    : streams_(envelope.stream),
      writer_(protocol::AnswerWriter::create(protocol, std::move(envelope), out())),
      pipeline_(std::move(parsing), *writer_),
      forced_opening_(std::move(forced_opening)) {}

void NativeAnswer::advance(std::string_view input_so_far, Moment now) {
  const std::size_t before = out().size();
  read_events(input_so_far, false);
  if (out().size() == before && !is_over_ && now - last_output_ >= kHeartbeat) writer_->keep_alive();
  if (out().size() > before) last_output_ = now;
}

void NativeAnswer::finish(std::string_view input) {
  if (trim(input).starts_with('{')) {
    read_chunk(document_.parse(input));  // The server did not stream.
  } else {
    read_events(input, true);
  }
  if (!is_over_) end();
}

void NativeAnswer::read_events(std::string_view input, bool is_final) {
  while (!is_over_ && !needs_forcing_) {
    const std::optional<protocol::SseEvent> event = splitter_.next(input, is_final);
    if (!event) return;
    if (event->data == "[DONE]") {
      end();
    } else if (event->data) {
      read_chunk(document_.parse(*event->data));
    }
  }
}

void NativeAnswer::read_chunk(json::Value chunk) {
  if (std::optional<std::string> error = protocol::error_in(chunk)) failure_ = std::move(*error);
  const json::Value choice = chunk["choices"].at(0);
  if (choice["text"].is_filled()) {
    ++usage_.output;  // A guess, which stands only if the server is cut off before it has told.
    take_text(choice["text"].string());
  }
  if (const json::Value usage = chunk["usage"]; usage.is_filled()) {
    usage_ = {usage["prompt_tokens"].integer().value_or(0), usage["completion_tokens"].integer().value_or(0),
              usage["prompt_tokens_details"]["cached_tokens"].integer().value_or(0)};
  }
  if (const json::Value timings = chunk["timings"]; timings.is_filled() && !chunk["usage"].is_filled()) {
    usage_.cached = timings["cache_n"].integer().value_or(0);
    usage_.input = usage_.cached + timings["prompt_n"].integer().value_or(0);
  }
  if (const json::Value reason = choice["finish_reason"]; reason.is_filled() && !needs_forcing_) {
    ending_ = finish_from(reason.string());
    if (ending_ >= Finish::aborted)
      failure_ = "the server ended the completion with the finish reason " + reason.string();
    needs_forcing_ = !forced_opening_.empty() && ending_ == Finish::natural;
  }
  if (pipeline_.has_stopped() || !failure_.empty()) end();
}

void NativeAnswer::take_text(const std::string& piece) {
  const std::size_t searched = raw_.size() - std::min(raw_.size(), dsml::kThinkEnd.size());
  raw_ += piece;
  std::size_t end = raw_.size();
  if (!forced_opening_.empty() && !has_thought_) {
    const std::size_t mark = raw_.find(dsml::kThinkEnd, searched);
    has_thought_ = mark != std::string::npos;
    if (has_thought_) end = mark + dsml::kThinkEnd.size();
    pipeline_.feed(Span{std::exchange(fed_, end), end}.in(raw_));
    if (!has_thought_) return;
  }
  if (!forced_opening_.empty()) {
    const std::string_view content = trim(std::string_view(raw_).substr(fed_));
    needs_forcing_ = !trim(forced_opening_).starts_with(content) && !content.starts_with(trim(forced_opening_));
    if (!content.starts_with(trim(forced_opening_))) return;
    forced_opening_.clear();
  }
  pipeline_.feed(std::string_view(raw_).substr(std::exchange(fed_, raw_.size())));
}

std::string NativeAnswer::force() {
  raw_.resize(fed_);
  const std::string added = (has_thought_ ? "" : std::string(dsml::kThinkEnd)) + std::exchange(forced_opening_, "");
  take_text(added);
  earlier_tokens_ = std::exchange(usage_, {}).output;
  needs_forcing_ = false;
  ending_.reset();
  splitter_ = {};
  return raw_;
}

void NativeAnswer::end() {
  is_over_ = true;
  if (pipeline_.has_stopped()) raw_.resize(raw_.size() - std::min(raw_.size(), pipeline_.unused_bytes()));
  if (failure_.empty() && !needs_forcing_ && (ending_ || pipeline_.has_stopped())) {
    pipeline_.finish({ending_.value_or(Finish::natural), {usage_.input, tokens(), usage_.cached}});
    return;
  }
  pipeline_.abandon();
  if (failure_.empty()) failure_ = "the server's completion broke off without a finish reason";
  if (streams_) writer_->fail(failure_);
}

}  // namespace tooltrace::serving
