#include "trace/reading.hpp"

#include "json/write.hpp"
#include "protocol/answer_reader.hpp"

namespace tooltrace::trace {

Answer read_answer(Protocol protocol, const Exchange& exchange, std::string_view body) {
  if (!exchange.status) return {};
  const std::string_view start = trim(body);
  // Servers and traces mislabel both kinds of body.
  const bool is_stream =
      exchange.streamed ? !start.starts_with('{') : start.starts_with("data:") || start.starts_with("event:");
  return is_stream ? protocol::read_stream(protocol, body)
                   : protocol::read_whole(protocol, body, !exchange.was_accepted());
}

std::optional<Reading> read_bodies(const Exchange& exchange, const protocol::Cut& cut,
                                   protocol::RequestReader& reader) {
  const std::optional<Protocol> protocol = exchange.protocol();
  if (!protocol) return std::nullopt;
  Reading reading{reader.read(*protocol, exchange.request, cut), read_answer(*protocol, exchange, exchange.answer)};
  if (exchange.delivered) reading.delivered = read_answer(*protocol, exchange, *exchange.delivered);
  return reading;
}

Request read_unserialised(Protocol protocol, std::string_view messages, protocol::RequestReader& reader) {
  return reader.read(protocol, json::Object().add(protocol::wire_of(protocol).history_key, json::Raw{messages}).take());
}

}  // namespace tooltrace::trace
