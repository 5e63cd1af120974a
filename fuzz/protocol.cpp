// Any bytes can be read as a request or an answer. A request's pieces are its body, and a stream reads the same in
// steps.
#include "protocol/answer_reader.hpp"
#include "protocol/request_reader.hpp"
#include "target.hpp"

namespace tooltrace::fuzz {

void check(std::string_view input) {
  const std::string body(input);
  for (const Protocol protocol : {Protocol::chat, Protocol::messages, Protocol::responses}) {
    protocol::RequestReader reader(0, 0);
    const protocol::Cut cut = reader.cut(protocol, body);
    std::string joined;
    for (const protocol::Piece& piece : cut.pieces) joined += piece.span.in(body);
    require(joined == body);
    reader.read(protocol, body, cut);
    protocol::read_whole(protocol, input);

    protocol::StreamReader stream(protocol);
    for (std::size_t size = 0; size < input.size(); size += step_for(input)) stream.advance(input.substr(0, size));
    const Message in_steps = stream.finish(input).message;
    const Message at_once = protocol::read_stream(protocol, input).message;
    require(in_steps.fingerprint.parts == at_once.fingerprint.parts &&
            in_steps.reasoning.text == at_once.reasoning.text);
  }
}

}  // namespace tooltrace::fuzz
