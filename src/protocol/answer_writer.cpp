#include "protocol/answer_writer.hpp"

#include <algorithm>
#include <utility>

namespace tooltrace::protocol {

Envelope& Envelope::repeat_from(std::string_view request, const Cut& cut) {
  const auto take = [&](std::string_view key, std::string& member) {
    const Cut::Part* const part = cut.member(key);
    if (part == nullptr || part->value.in(request) == "null") return;
    member = part->value.in(request);
    // The data of an event is one line.
    std::ranges::replace_if(member, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  };
  take("tools", tools);
  take("tool_choice", tool_choice);
  take("parallel_tool_calls", parallel_tool_calls);
  return *this;
}

std::unique_ptr<AnswerWriter> AnswerWriter::create(Protocol protocol, Envelope envelope, std::string& out) {
  if (protocol == Protocol::chat) return make_chat_writer(std::move(envelope), out);
  return protocol == Protocol::messages ? make_messages_writer(std::move(envelope), out)
                                        : make_responses_writer(std::move(envelope), out);
}

Call AnswerWriter::Section::whole_call() const {
  Call whole = call;
  whole.arguments = text;
  return whole;
}

void AnswerWriter::start() {
  if (std::exchange(has_started_, true)) return;
  if (envelope_.stream) write_start();
  if (envelope_.thinking) open(Part::reasoning);
}

void AnswerWriter::open(Part part, Call call) {
  if (envelope_.stream && !sections_.empty()) write_closing(sections_.back());
  sections_.push_back({part, "", std::move(call)});
  if (envelope_.stream) write_opening(sections_.back());
}

void AnswerWriter::begin_call(Call call) {
  start();
  has_calls_ = true;
  open(Part::call, std::move(call));
}

void AnswerWriter::add(Part part, std::string_view piece) {
  if (piece.empty()) return;
  start();
  if (sections_.empty() || sections_.back().part != part) open(part);
  sections_.back().text += piece;
  if (envelope_.stream) write_piece(sections_.back(), piece);
}

void AnswerWriter::keep_alive() {
  if (!envelope_.stream) return;
  start();
  if (sections_.empty()) {
    put(": keep-alive\n\n");
  } else {
    write_piece(sections_.back(), "");
  }
}

void AnswerWriter::finish(const Ending& ending) {
  start();
  if (envelope_.stream && !sections_.empty()) write_closing(sections_.back());
  write_end(ending);
}

}  // namespace tooltrace::protocol
