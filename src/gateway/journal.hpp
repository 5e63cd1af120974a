// Puts lines into the store, each in its conversation, and diagnoses them on the way. Live traffic and imported files
// both pass through here.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "capture/method.hpp"
#include "diagnosis/diagnoser.hpp"
#include "protocol/request_reader.hpp"
#include "store/call_index.hpp"
#include "store/writer.hpp"
#include "trace/reading.hpp"

namespace tooltrace::gateway {

struct Receipt {
  store::EntryId id = 0;
  std::optional<store::EntryId> conversation;
};

/// An exchange with all the work done that does not need the store.
struct Record {
  trace::Exchange exchange;
  protocol::Cut cut;
  std::vector<protocol::Piece> forwarded_pieces;
  /// Unset if it is not a call to a model.
  std::optional<trace::Reading> reading;
  store::PackedExchange packed;
  /// Set when it is added.
  Receipt receipt;
  /// Called when nothing holds the record any more, and so nothing will change it.
  std::function<void(Record&)> on_settled;

  Record() = default;
  Record(const Record&) = default;
  Record& operator=(const Record&) = delete;
  ~Record() {
    if (on_settled) on_settled(*this);
  }

  /// Call it last.
  void pack() { packed = store::PackedExchange::of(exchange, reading ? &*reading : nullptr); }
};

class Journal {
 public:
  Journal(store::Store& store, std::function<void(const diagnosis::Finding&)> on_finding);

  /// Every `add` belongs between its `begin` and `commit`.
  store::Writer& writer() { return writer_; }

  /// Also forgets the turns that it knows, since another process may now take their ids.
  void roll_back();
  /// Takes the record's reading.
  Receipt add(Record& record);
  void add(const trace::Note& note);
  /// For a record that has been added.
  void add_capture(Record& record, const capture::Captured& captured);
  /// For a line from a file. Credentials are left out.
  Receipt import(trace::Line line);
  /// A client's own message list. It belongs to the request that it matches: the latest one, or one still to come.
  void add_unserialised(std::string messages);

 private:
  struct Unclaimed {
    store::EntryId id;
    std::string call_id;
  };

  struct Latest {
    store::EntryId id;
    Protocol protocol;
    Hash dialogue;
  };

  std::optional<store::EntryId> find_conversation(const trace::Exchange& exchange, const HistoryEntry& turn,
                                                  bool in_doubt);
  void start_diagnosis();
  void claim_events(const Answer& answer, std::vector<store::EntryId>& claimed);
  std::optional<std::string> take_unserialised(const Request& request);

  std::function<void(const diagnosis::Finding&)> on_finding_;
  store::Writer writer_;
  store::TurnIndex turns_;
  protocol::RequestReader reader_;
  store::CallIndex others_calls_;
  std::optional<diagnosis::Diagnoser> diagnoser_;
  /// The `environment` lines so far, in one.
  std::optional<trace::Note> environment_;
  std::optional<store::EntryId> latest_with_calls_;
  /// The latest call to a model, while it has no message list.
  std::optional<Latest> latest_;
  std::deque<Unclaimed> unclaimed_events_;
  std::deque<std::string> unclaimed_lists_;
};

}  // namespace tooltrace::gateway
