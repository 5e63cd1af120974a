#pragma once

#include <optional>
#include <span>
#include <string>

#include "conversation/request.hpp"
#include "protocol/cut.hpp"
#include "store/store.hpp"
#include "store/turn_index.hpp"
#include "trace/line.hpp"
#include "trace/reading.hpp"

namespace tooltrace::store {

/// The columns of an exchange that take work. Any thread can make them, so that the one writer does not have to.
struct PackedExchange {
  std::string summary;
  std::string request_headers;
  std::string arrivals;
  std::string answer;
  std::optional<std::string> delivered;
  std::optional<std::string> raw;
  std::optional<TurnKey> key;
  bool is_model_call = false;
  bool has_tools = false;

  static PackedExchange of(const trace::Exchange& exchange, const trace::Reading* reading);
};

struct RequestPieces {
  std::span<const protocol::Piece> request;
  std::span<const protocol::Piece> forwarded;
};

/// Appends to the record. All that one writer adds has the same source, which scopes `environment` and `end` lines.
class Writer {
 public:
  explicit Writer(Store& store) : store_(store) {}

  /// Throws `Busy` if another process keeps the lock.
  void begin();
  void commit();
  void roll_back();
  /// Does what was put off while traffic ran, and moves the write-ahead log into the store's own file.
  void tidy();

  EntryId take_id();
  void add(EntryId id, std::optional<EntryId> conversation, const trace::Exchange& exchange, const RequestPieces& cuts,
           const PackedExchange& packed);
  void add(EntryId id, std::optional<EntryId> conversation, const trace::Note& note);

  void set_conversation(EntryId id, EntryId conversation);
  void set_answer(EntryId id, const PackedExchange& packed);
  void set_capture(EntryId id, const trace::Exchange& exchange);
  void set_unserialised(EntryId id, std::string_view messages);

  void set_origin(Origin origin) { origin_ = origin; }
  [[nodiscard]] Origin origin() const { return origin_; }

  /// The id of this writer's first entry.
  [[nodiscard]] std::optional<EntryId> source() const { return source_; }

 private:
  std::optional<std::string> put_prompt(const trace::Exchange& exchange);
  std::optional<std::string> put_unserialised(const std::optional<std::string>& messages);

  Store& store_;
  EntryId last_id_ = 0;
  std::optional<EntryId> source_;
  std::optional<EntryId> committed_source_;
  Origin origin_ = Origin::gateway;
  std::int64_t now_ = 0;
};

}  // namespace tooltrace::store
