#include "kit/written_answer.hpp"

#include "protocol/answer_reader.hpp"
#include "protocol/answer_writer.hpp"

namespace tooltrace::kit {

std::string write_answer(Protocol protocol, const Message& message, std::size_t piece, Finish finish) {
  std::string body;
  const auto writer =
      protocol::AnswerWriter::create(protocol, {.stream = piece > 0, .id = "a1", .model = "m", .thinking = true}, body);
  const auto in_pieces = [&](std::string_view text, void (protocol::AnswerWriter::*add)(std::string_view)) {
    while (!text.empty()) {
      std::size_t size = piece == 0 ? text.size() : 0;
      for (std::size_t left = piece; left > 0 && size < text.size(); --left) size += character_size(text.substr(size));
      ((*writer).*add)(text.substr(0, size));
      text.remove_prefix(size);
    }
  };
  in_pieces(message.reasoning.text, &protocol::AnswerWriter::add_reasoning);
  in_pieces(message.text, &protocol::AnswerWriter::add_text);
  for (const Call& call : message.calls) {
    writer->begin_call({.id = call.id, .name = call.name});
    in_pieces(call.arguments, &protocol::AnswerWriter::add_arguments);
  }
  writer->finish({finish});
  return body;
}

Answer read_answer(Protocol protocol, std::string_view body) {
  return trim(body).starts_with('{') ? protocol::read_whole(protocol, body) : protocol::read_stream(protocol, body);
}

std::string summary(const Message& message) {
  std::string text = message.reasoning.text + "|" + message.text + "|";
  for (const Call& call : message.calls) text += call.name + call.arguments + "|";
  return text;
}

}  // namespace tooltrace::kit
