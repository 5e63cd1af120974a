#include "simulator/playback.hpp"

#include <array>

namespace tooltrace::simulator {
namespace {

constexpr std::size_t kPlaybackReaderBudget = std::size_t{16} << 20U;

/// From the closest match to the loosest.
std::array<Hash, 3> keys_of(const Request& request) {
  const Hash kind =
      mix(mix(static_cast<Hash>(request.protocol), request.stream ? 1 : 0), request.tools->empty() ? 1 : 0);
  Hash turns = 0;
  Hash reasonings = 0;
  for (const HistoryEntry& entry : request.history) {
    turns += entry->role == Role::assistant ? 1 : 0;
    reasonings = mix(reasonings, static_cast<Hash>(entry->reasoning.presence));
  }
  const Hash dialogue = mix(kind, request.whole.dialogue);
  return {mix(dialogue, reasonings), dialogue, mix(kind, turns)};
}

Delivery delivery_of(const trace::Exchange& exchange) {
  Delivery delivery;
  if (!exchange.status || exchange.ended == trace::Ended::upstream_closed) delivery.ending = Delivery::Ending::closes;
  if (exchange.ended == trace::Ended::timeout) delivery.ending = Delivery::Ending::hangs;
  if (exchange.status)
    delivery.response = {*exchange.status,
                         {{"content-type", exchange.streamed ? "text/event-stream" : "application/json"}},
                         exchange.answer};
  return delivery;
}

}  // namespace

Playback::Playback() : reader_(kPlaybackReaderBudget, 0) {}

void Playback::add(const trace::Exchange& exchange) {
  const std::optional<Protocol> protocol = exchange.protocol();
  if (!protocol) return;
  const auto delivery = std::make_shared<const Delivery>(delivery_of(exchange));
  for (const Hash key : keys_of(reader_.read(*protocol, exchange.request))) takes_[key].answers.push_back(delivery);
}

std::optional<Delivery> Playback::answer(const Request& request) {
  const std::scoped_lock lock(mutex_);
  for (const Hash key : keys_of(request)) {
    const auto found = takes_.find(key);
    if (found != takes_.end()) return *found->second.answers[found->second.next++ % found->second.answers.size()];
  }
  return std::nullopt;
}

}  // namespace tooltrace::simulator
