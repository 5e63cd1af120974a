#include "diagnosis/events.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "conversation/call_check.hpp"
#include "support/shell.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using trace::ClientEvent;
using trace::TurnIndex;

constexpr std::size_t kTurnsSearchedForEvent = 2048;
constexpr std::size_t kMostWaitingEvents = 1024;

bool awaits_events(const Track& track) { return track.count(ClientEvent::Kind::result) == 0; }

/// `command` is a shell's command line that ends in one of the call's arguments.
bool runs(std::string_view command, const Call& call) {
  const std::string line = without_quoting(std::string(command));
  const json::Document arguments(call.json());
  return std::ranges::any_of(arguments.root().members(), [&](const json::Member& argument) {
    return argument.value.is_filled() && line.ends_with(" " + without_quoting(argument.value.string()));
  });
}

bool may_be_about(const ClientEvent& received, const Call& call) {
  if (!received.call_id) return runs(received.detail, call);
  if (!call.has_id(*received.call_id)) return false;
  if (is_distinctive_id(call.id)) return true;
  const auto change = received.arguments ? compare_arguments(call.json(), *received.arguments) : std::nullopt;
  return received.name.value_or(call.name) == call.name && (!change || change->cosmetic);
}

}  // namespace

std::optional<EventPlacer::Place> EventPlacer::find(const ClientEvent& event) {
  if (event.afterwards) {
    if (event.kind == ClientEvent::Kind::received) claimed_ = claim_next(event);
    return claimed_ && claimed_->turn >= turns_.first ? claimed_ : std::nullopt;
  }
  if (const std::optional<Place> place = find_live(event)) return place;
  if (waiting_.size() == kMostWaitingEvents) waiting_.pop_front();
  waiting_.push_back({event, turns_.end()});
  return std::nullopt;
}

void EventPlacer::attach(const ClientEvent& event, Place place) {
  turns_[place.turn].tracks[place.call].events.push_back(event);
  turns_[place.turn].watched = true;
}

/// Logs run in the order of the trace, so the search starts where the last one ended.
std::optional<EventPlacer::Place> EventPlacer::claim_next(const ClientEvent& received) {
  const std::size_t start = std::max(claimed_last_, turns_.first) - turns_.first;
  for (std::size_t step = 0; step < turns_.kept.size(); ++step) {
    const TurnIndex index = turns_.first + ((start + step) % turns_.kept.size());
    const Turn& turn = turns_[index];
    for (std::size_t call = 0; call < turn.tracks.size(); ++call) {
      if (!turn.tracks[call].events.empty() || !may_be_about(received, turn.answer.message.calls[call])) continue;
      claimed_last_ = index;
      return Place{index, call};
    }
  }
  return std::nullopt;
}

std::optional<EventPlacer::Place> EventPlacer::find_in(const ClientEvent& event, TurnIndex index) {
  const Turn& turn = turns_[index];
  std::optional<Place> chosen;
  for (std::size_t at = 0; at < turn.tracks.size(); ++at) {
    const Call& call = turn.answer.message.calls[at];
    const bool is_named = event.call_id ? call.has_id(*event.call_id) : event.name == call.name;
    // Where two calls share an id, each gets one event of a kind.
    if (is_named && (!chosen || turn.tracks[chosen->call].count(event.kind) > 0)) chosen = Place{index, at};
  }
  return chosen;
}

std::optional<EventPlacer::Place> EventPlacer::find_live(const ClientEvent& event) {
  if (std::ranges::any_of(waiting_, [&](const Waiting& waiting) { return waiting.event.call_id == event.call_id; }))
    return std::nullopt;
  const TurnIndex oldest = turns_.end() - std::min(turns_.kept.size(), kTurnsSearchedForEvent);
  for (TurnIndex index = turns_.end(); index-- > oldest;) {
    const std::optional<Place> place = find_in(event, index);
    if (!place) continue;
    // A call that starts again after its result may be the next turn's, under the same id.
    const bool starts_again =
        event.kind == ClientEvent::Kind::received && std::ranges::none_of(turns_[index].tracks, awaits_events);
    return starts_again ? std::nullopt : place;
  }
  return std::nullopt;
}

void EventPlacer::serve_newest_turn() {
  std::erase_if(waiting_, [this](const Waiting& waiting) {
    const std::optional<Place> place = find_in(waiting.event, turns_.end() - 1);
    if (place) attach(waiting.event, *place);
    return place.has_value();
  });
}

/// No later answer claimed these, so they are about the answer before them, and the agent has changed the id.
void EventPlacer::place_waiting() {
  std::map<std::pair<TurnIndex, std::optional<std::string>>, std::size_t> renamed;
  for (const auto& [event, position] : std::exchange(waiting_, {})) {
    TurnIndex index = position;
    while (index > turns_.first && turns_[index - 1].tracks.empty()) --index;
    if (index-- <= turns_.first) continue;
    if (const std::optional<Place> place = find_in(event, index)) {
      attach(event, *place);
      continue;
    }
    const std::vector<Track>& tracks = turns_[index].tracks;
    const auto silent = std::ranges::find_if(tracks, [](const Track& track) { return track.events.empty(); });
    const std::size_t call = renamed.try_emplace({index, event.call_id}, silent - tracks.begin()).first->second;
    if (call < tracks.size()) attach(event, {index, call});
  }
}

}  // namespace tooltrace::diagnosis
