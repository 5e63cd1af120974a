#include "protocol/answer_reader.hpp"

#include "json/string.hpp"

namespace tooltrace::protocol {

bool StreamReader::take_if_moulded(std::string_view stream) {
  if (mould_.target == nullptr || !splitter_.is_between_events()) return false;
  std::string_view rest = stream.substr(splitter_.position());
  if (!rest.starts_with(mould_.before)) return false;
  rest.remove_prefix(mould_.before.size());
  const json::StringEnd end = json::find_string_end(rest.begin(), rest.end());
  const std::string_view text(rest.begin(), end.at);
  // Empty text can make a decoder look at another member, so it takes the long way.
  if (!end.closed || text.empty() || !rest.substr(text.size()).starts_with(mould_.after)) return false;
  if (end.escaped) {
    json::append_unescaped(*mould_.target, text);
  } else {
    *mould_.target += text;
  }
  splitter_.skip_to(span_of(text, stream).end + mould_.after.size());
  return true;
}

void StreamReader::read(const SseEvent& event, std::string_view stream) {
  if (!event.data || is_blank(*event.data)) return;
  Answer& answer = decoder_->answer();
  mould_.target = nullptr;
  if (trim(*event.data) == "[DONE]") {
    answer.closed = true;
    return;
  }
  const json::Value value = document_.parse(*event.data);
  if (!value.exists()) {
    if (event.name == "error") answer.error = *event.data;
    if (!event.cut && answer.garbled_event.empty()) answer.garbled_event = *event.data;
    return;
  }
  const std::optional<StreamDecoder::Growth> growth = decoder_->decode(value);
  if (growth && !contains(*event.data, "\n")) {
    const Span string = span_of(growth->source.raw(), stream);
    mould_.before = Span{event.span.begin, string.begin + 1}.in(stream);
    mould_.after = Span{string.end - 1, event.span.end}.in(stream);
    mould_.target = growth->target;
  }
}

std::optional<StreamReader::Step> StreamReader::next(std::string_view stream_so_far, bool is_final) {
  const std::size_t begin = splitter_.position();
  if (begin == stream_so_far.size()) return std::nullopt;
  const std::size_t old_size = mould_.target == nullptr ? 0 : mould_.target->size();
  if (take_if_moulded(stream_so_far))
    return Step{{begin, splitter_.position()}, std::string_view(*mould_.target).substr(old_size)};
  const std::optional<SseEvent> event = splitter_.next(stream_so_far, is_final);
  if (!event) return std::nullopt;
  read(*event, stream_so_far);
  return Step{event->span};
}

void StreamReader::advance(std::string_view stream_so_far, bool is_final) {
  while (next(stream_so_far, is_final)) {
  }
}

Answer StreamReader::finish(std::string_view whole_stream) {
  advance(whole_stream, true);
  mould_.target = nullptr;
  Answer answer = decoder_->take();
  answer.message.take_fingerprint();
  return answer;
}

Answer read_stream(Protocol protocol, std::string_view stream) { return StreamReader(protocol).finish(stream); }

Answer read_whole(Protocol protocol, std::string_view body, bool failed) {
  constexpr std::size_t kLongestErrorText = 4000;
  const json::Document document(body);
  Answer answer{.closed = !document.error(), .error = error_in(document.root())};
  if (failed && !answer.error) {
    const json::Value text = document[document["message"].is_set() ? "message" : "detail"];
    answer.error = text.is_set() ? text.string_or_raw() : abridge(trim(body), kLongestErrorText);
  }
  if (!failed) wire_of(protocol).read_answer(document.root(), answer);
  answer.message.role = Role::assistant;
  answer.message.take_fingerprint();
  return answer;
}

}  // namespace tooltrace::protocol
