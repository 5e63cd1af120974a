#include "trace/reading.hpp"

#include "json/write.hpp"
#include "protocol/answer_reader.hpp"

namespace tooltrace::trace {

Answer read_answer(Protocol protocol, const Exchange& exchange) {
  if (!exchange.status) return {};
  const std::string_view body = trim(exchange.answer);
  // Servers and traces mislabel both kinds of body.
  const bool is_stream =
      exchange.streamed ? !body.starts_with('{') : body.starts_with("data:") || body.starts_with("event:");
  if (!is_stream) return protocol::read_whole(protocol, exchange.answer, !exchange.was_accepted());
  return protocol::read_stream(protocol, exchange.answer);
}

std::optional<Reading> read_bodies(const Exchange& exchange, const protocol::Cut& cut,
                                   protocol::RequestReader& reader) {
  const std::optional<Protocol> protocol = exchange.protocol();
  if (!protocol) return std::nullopt;
  return Reading{reader.read(*protocol, exchange.request, cut), read_answer(*protocol, exchange)};
}

Request read_unserialised(Protocol protocol, std::string_view messages, protocol::RequestReader& reader) {
  return reader.read(protocol, json::Object().add(protocol::wire_of(protocol).history_key, json::Raw{messages}).take());
}

}  // namespace tooltrace::trace
