// Finds the call that a client event is about. Ids alone do not settle it: servers reuse them, agents rewrite them, and
// an agent can run a call before its answer is over.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>

#include "diagnosis/turn.hpp"

namespace tooltrace::diagnosis {

/// The turns that are still known, the oldest first.
struct Turns {
  std::deque<Turn> kept;
  trace::TurnIndex first = 0;

  [[nodiscard]] trace::TurnIndex end() const { return first + kept.size(); }
  Turn& operator[](trace::TurnIndex index) { return kept[index - first]; }
};

class EventPlacer {
 public:
  struct Place {
    trace::TurnIndex turn;
    std::size_t call;
  };

  explicit EventPlacer(Turns& turns) : turns_(turns) {}

  /// Unset if its call is not known. A live event then waits for it.
  std::optional<Place> find(const trace::ClientEvent& event);
  void attach(const trace::ClientEvent& event, Place place);

  /// Gives the newest turn the waiting events that are its own.
  void serve_newest_turn();
  /// For when no further answer will come.
  void place_waiting();

 private:
  /// An event whose call is not known yet.
  struct Waiting {
    trace::ClientEvent event;
    /// The number of turns before it.
    trace::TurnIndex position;
  };

  std::optional<Place> find_live(const trace::ClientEvent& event);
  std::optional<Place> claim_next(const trace::ClientEvent& received);
  std::optional<Place> find_in(const trace::ClientEvent& event, trace::TurnIndex index);

  Turns& turns_;
  std::deque<Waiting> waiting_;
  /// The call of the last `received` that was reported afterwards.
  std::optional<Place> claimed_;
  trace::TurnIndex claimed_last_ = 0;
};

}  // namespace tooltrace::diagnosis
