#include "repair/answer_repairer.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "conversation/call_check.hpp"
#include "protocol/spelling.hpp"

namespace tooltrace::repair {
namespace {

using protocol::Channel;
using protocol::Layout;
using protocol::TextField;
using Kind = trace::Repair::Kind;

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

std::size_t slot(Channel channel) { return static_cast<std::size_t>(channel); }

/// The part of `text` that lies in `wanted` and in none of `removed`, which are in order.
std::string surviving(std::string_view text, Span wanted, std::span<const Span> removed) {
  std::string kept;
  for (const Span gap : removed) {
    if (const std::size_t end = std::min(gap.begin, wanted.end); end > wanted.begin)
      kept += Span{wanted.begin, end}.in(text);
    wanted.begin = std::max(wanted.begin, gap.end);
  }
  return wanted.begin < wanted.end ? kept.append(wanted.in(text)) : kept;
}

/// Only the first choice is followed, and an echo cannot be ruled out in a history that is not all there to read.
bool admits_recovery(const Request& request) {
  // An answer that continues the client's own text may stand in a quotation that this text opened.
  const bool continues_text = !request.history.empty() && request.history.back()->role == Role::assistant;
  return request.may_call() && !continues_text && !request.wants_several_choices && !request.continues_on_server &&
         !request.is_too_deep;
}

}  // namespace

AnswerRepairer::AnswerRepairer(const Request& request, Mending mending, bool streamed)
    : protocol_(request.protocol),
      editor_(protocol::editor_of(protocol_)),
      tools_(request.tools),
      only_tools_(request.only_tools()),
      max_tokens_(request.max_tokens),
      fix_(mending.fix),
      streamed_(streamed),
      reader_(protocol_),
      watch_(*tools_) {
  if (mending.recover_calls && admits_recovery(request)) {
    echoes_.emplace(request);
  } else {
    watch_.give_up();
  }
}

AnswerRepairer::Offsets AnswerRepairer::sizes() {
  return {watch_.text(Channel::reasoning).size(), watch_.text(Channel::content).size()};
}

void AnswerRepairer::advance(std::string_view input_so_far, Moment now) {
  input_ = input_so_far;
  if (!streamed_) {
    pass_leading_blanks(input_);
    return;
  }
  has_sent_ = false;
  read_events(false);
  const bool is_holding = !queue_.empty() || !ending_.empty();
  if (is_holding && !has_sent_ && now - last_output_ >= kHeartbeat) {
    if (!queue_.empty() && queue_.front().is_delta) {
      send_queued(queue_.front(), {}, true);
    } else {
      out() += ": keep-alive\n\n";
    }
  }
  if (has_sent_ || !is_holding) last_output_ = now;
}

void AnswerRepairer::finish(std::string_view input) {
  input_ = input;
  if (streamed_) {
    read_events(true);
    release_ending();
  } else {
    pass_leading_blanks(input_);
    Event whole{.span = {out().size(), input.size()}, .data = std::string(input.substr(out().size()))};
    take(std::move(whole), protocol::read_whole(protocol_, input));
  }
  watch_.give_up();
  release();
}

void AnswerRepairer::read_events(bool is_final) {
  while (const std::optional<protocol::StreamReader::Step> step = reader_.next(input_, is_final)) {
    if (pass_quickly(*step)) continue;
    protocol::SseSplitter splitter;
    const protocol::SseEvent parts = splitter.next(step->span.in(input_), true).value_or(protocol::SseEvent{});
    // A comment means nothing to the answer, and may be all that keeps the client waiting.
    if (!parts.data && !parts.cut) {
      out() += step->span.in(input_);
      continue;
    }
    take({.span = step->span, .name = std::string(parts.name), .data = std::string(parts.data.value_or(""))},
         reader_.so_far());
  }
}

bool AnswerRepairer::pass_quickly(const protocol::StreamReader::Step& step) {
  if (step.repeated_with.empty() || !last_plain_ || next_sequence_number_ || contains(step.repeated_with, "<"))
    return false;
  sent_.at(slot(*last_plain_)) = watch_.text(*last_plain_).append(step.repeated_with).size();
  out() += step.span.in(input_);
  return true;
}

void AnswerRepairer::take(Event event, const Answer& answer) {
  const json::Document document(event.data);
  const Layout layout = editor_.lay_out(document.root(), streamed_);
  event.begin = sizes();
  for (const TextField& field : layout.texts) {
    if (field.kind == TextField::Kind::fresh) field.value.append_to(watch_.text(field.channel));
  }
  event.end = sizes();
  event.is_delta = layout.is_delta;
  if (layout.index) next_index_ = std::max(next_index_, *layout.index + 1);
  if (layout.has_call || answer.error || !answer.garbled_event.empty()) watch_.give_up();
  last_plain_.reset();
  if (layout.is_final && ending_.empty()) find_recovery(answer, document.root());
  if (streamed_ && recovery_ && !ends_in_calls_) {
    ending_.push_back(std::move(event));
    return;
  }
  if (answer.closed && !layout.is_final) watch_.give_up();
  pass_on(event, document.root(), layout, answer);
}

void AnswerRepairer::find_recovery(const Answer& answer, json::Value body) {
  if (!echoes_ || watch_.has_given_up() || !body.exists() || !is_whole_turn(answer, body)) return;
  recovery_ = watch_.recover(*echoes_);
  const auto is_allowed = [this](const Call& call) {
    return is_among(only_tools_, tools_->find(call.name, call.name_space));
  };
  if (recovery_ && !std::ranges::all_of(recovery_->calls, is_allowed)) recovery_.reset();
}

void AnswerRepairer::release_ending() {
  if (ending_.empty()) return;
  const Answer& answer = reader_.so_far();
  const bool has_more_text = sizes() != ending_.front().end;
  if (watch_.has_given_up() || !answer.closed || has_more_text || !is_whole_turn(answer, {})) recovery_.reset();
  for (Event& event : std::exchange(ending_, {})) {
    const json::Document document(event.data);
    pass_on(event, document.root(), editor_.lay_out(document.root(), streamed_), answer);
  }
}

void AnswerRepairer::pass_on(Event& event, json::Value body, const Layout& layout, const Answer& answer) {
  if (layout.is_final) {
    conclude(event, body, layout, answer);
    return;
  }
  watch_.update();
  queue_.push_back(std::move(event));
  release();
  if (queue_.empty() && layout.is_delta && layout.texts.size() == 1) last_plain_ = layout.texts[0].channel;
}

void AnswerRepairer::release() {
  const Offsets limit = {watch_.hold_from(Channel::reasoning), watch_.hold_from(Channel::content)};
  const auto is_free = [&](const Event& event) { return event.end[0] <= limit[0] && event.end[1] <= limit[1]; };
  for (; !queue_.empty() && is_free(queue_.front()); queue_.pop_front())
    send_queued(queue_.front(), {kNoLimit, kNoLimit}, false);
  const bool has_free_part = limit[0] > sent_[0] || limit[1] > sent_[1];
  if (!queue_.empty() && queue_.front().is_delta && has_free_part) send_queued(queue_.front(), limit, false);
}

void AnswerRepairer::send_queued(const Event& event, const Offsets& limit, bool even_if_empty) {
  const json::Document document(event.data);
  const Layout layout = editor_.lay_out(document.root(), streamed_);
  json::Splice splice(event.data);
  const bool has_text = cut_texts(event, layout, limit, splice);
  if (fix_ && layout.has_call) clean_call_deltas(document.root(), splice);
  const bool is_whole = limit[0] == kNoLimit;
  // Sequence numbers are given anew once an event is doubled or left out.
  const bool is_sent = has_text || even_if_empty || (is_whole && layout.is_needed);
  if (is_sent != is_whole && !next_sequence_number_) next_sequence_number_ = document["sequence_number"].integer();
  if (is_sent) send(event, document.root(), splice);
}

bool AnswerRepairer::cut_texts(const Event& event, const Layout& layout, const Offsets& limit, json::Splice& splice) {
  bool has_text = false;
  Offsets at = event.begin;
  Span span;
  for (const TextField& field : layout.texts) {
    const std::size_t channel = slot(field.channel);
    const std::string& text = watch_.text(field.channel);
    const bool is_recovered = recovery_ && recovery_->channel == field.channel;
    const std::string own = field.value.string();
    if (field.kind == TextField::Kind::recap) {
      const std::size_t begin = is_recovered ? text.rfind(own) : std::string::npos;
      if (begin == std::string::npos) continue;
      span = {begin, begin + own.size()};
    } else if (field.kind == TextField::Kind::fresh) {
      span = {std::max(at.at(channel), sent_.at(channel)), std::min(at.at(channel) + own.size(), limit.at(channel))};
      at.at(channel) += own.size();
      sent_.at(channel) = std::max(sent_.at(channel), span.end);
    }
    const std::string kept =
        surviving(text, span, is_recovered ? std::span<const Span>(recovery_->spans) : std::span<const Span>());
    has_text = has_text || !kept.empty();
    if (kept.empty() && field.list.exists()) {
      splice.remove(field.list, field.block);
    } else if (kept != own) {
      splice.replace(field.value, json::quote(kept));
    }
  }
  return has_text;
}

void AnswerRepairer::conclude(const Event& event, json::Value body, const Layout& layout, const Answer& answer) {
  if (recovery_ && !ends_in_calls_) {
    // The blank lines before the markup may have gone out already.
    std::size_t& first = recovery_->spans.front().begin;
    first = std::max(first, sent_.at(slot(recovery_->channel)));
    trace::count_repair(repairs_, Kind::calls_recovered, recovery_->calls.size());
  }
  watch_.give_up();
  release();
  json::Splice splice(event.data);
  cut_texts(event, layout, {kNoLimit, kNoLimit}, splice);
  if (recovery_ && !ends_in_calls_) {
    if (!next_sequence_number_) next_sequence_number_ = body["sequence_number"].integer();
    send_added(editor_.add_calls(body, streamed_, recovery_->calls, next_index_, splice));
    ends_in_calls_ = true;
  }
  if (fix_ && layout.has_call) clean_call_deltas(body, splice);
  if (fix_ && !ends_in_calls_ && deserves_calls_as_finish(answer, body)) {
    trace::count_repair(repairs_, Kind::finish_reason);
    ends_in_calls_ = true;
  }
  // A router says it again in its last chunk.
  if (ends_in_calls_ && answer.ended_normally()) editor_.finish_with_calls(body, streamed_, splice);
  send(event, body, splice);
}

bool AnswerRepairer::is_whole_turn(const Answer& answer, json::Value body) const {
  const auto is_cut = [](json::Value item) { return item["status"].is("incomplete"); };
  return answer.ended_normally() && !(max_tokens_ && answer.output_tokens >= max_tokens_) &&
         std::ranges::none_of((streamed_ ? body["response"] : body)["output"].items(), is_cut);
}

bool AnswerRepairer::deserves_calls_as_finish(const Answer& answer, json::Value body) const {
  const bool is_right =
      protocol_ == Protocol::responses ? answer.finish_reason == "completed" : answer.finish == Finish::calls;
  if (is_right || !is_whole_turn(answer, body)) return false;
  const std::vector<Call> calls = streamed_ && protocol_ == Protocol::responses
                                      ? protocol::read_whole(protocol_, body["response"].raw()).message.calls
                                      : answer.message.calls;
  return !calls.empty() &&
         std::ranges::none_of(calls, [&](const Call& call) { return check_call(call, *tools_).has_value(); });
}

void AnswerRepairer::clean_call_deltas(json::Value body, json::Splice& splice) {
  std::optional<Kind> repair;
  const auto remove_if_empty = [&](json::Value object, std::string_view key) {
    if (!object[key].exists() || object[key].is_filled()) return;
    splice.remove(object, object[key]);
    if (repair != Kind::empty_delta_fields)
      repair = object[key].is_string() ? Kind::empty_delta_fields : Kind::null_delta_fields;
  };
  for (const json::Value delta : body["choices"].at(0)["delta"]["tool_calls"].items()) {
    if (opened_calls_.insert(delta["index"].integer().value_or(0)).second) continue;
    remove_if_empty(delta, "id");
    remove_if_empty(delta["function"], "name");
    if (repair) remove_if_empty(delta, "type");
  }
  if (repair) trace::count_repair(repairs_, *repair);
}

void AnswerRepairer::send(const Event& event, json::Value body, json::Splice& splice) {
  has_sent_ = true;
  if (next_sequence_number_ && body["sequence_number"].exists())
    splice.replace(body["sequence_number"], std::to_string((*next_sequence_number_)++));
  if (splice.empty()) {
    out() += event.span.in(input_);
    return;
  }
  std::string data = splice.apply();
  if (streamed_) std::ranges::replace(data, '\n', ' ');
  out() += streamed_ ? protocol::sse_event(event.name, data) : data;
}

void AnswerRepairer::send_added(std::string_view events) {
  protocol::SseSplitter splitter;
  while (const std::optional<protocol::SseEvent> event = splitter.next(events)) {
    const json::Document document(event->data.value_or(""));
    json::Splice splice(event->span.in(events));
    if (next_sequence_number_)
      splice.set(document.root(), "sequence_number", std::to_string((*next_sequence_number_)++));
    out() += splice.apply();
  }
}

bool would_recover(const Request& request, std::string_view body, bool streamed) {
  AnswerRepairer repairer(request, {.recover_calls = true}, streamed);
  repairer.finish(body);
  return !repairer.repairs().empty();
}

}  // namespace tooltrace::repair
