// The record of all traffic, in SQLite or PostgreSQL. Several processes may share it. docs/store.md describes its
// tables.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "store/database.hpp"
#include "store/pieces.hpp"

namespace tooltrace::store {

/// Numbers the lines of the record in their order. A conversation has the id of its first exchange.
using EntryId = std::int64_t;

enum class EntryKind : std::uint8_t {
  model_call = 0,
  other_exchange = 1,
  client_event = 2,
  environment = 3,
  server_log = 4,
  end = 5,
  unknown = 6
};

/// Where the entries of a source came from. Those of a gateway have no row in `sources`.
enum class Origin : std::uint8_t { gateway = 0, file = 1, experiment = 2 };

struct State {
  /// How many times entries have been removed.
  std::int64_t removals = 0;
  /// The highest id that was ever given.
  EntryId last_id = 0;
  /// The turns up to this entry are in the table `turns`.
  EntryId filed = 0;
};

/// An open store, for one thread at a time.
class Store {
 public:
  enum class IfMissing : std::uint8_t { create, fail };

  Store(const Location& location, IfMissing if_missing);

  Database& database() { return *database_; }
  Pieces& pieces() { return pieces_; }
  /// Random, and the same for the store's whole life. It keys the hashes of credentials.
  [[nodiscard]] const std::string& secret() const { return secret_; }
  /// For the digests of pieces.
  [[nodiscard]] Hash seed() const { return hash(secret_); }

  /// Call it first in a transaction: another process may have changed the state.
  void catch_up();
  [[nodiscard]] const State& state() const { return state_; }

 private:
  std::unique_ptr<Database> database_;
  std::string secret_;
  Pieces pieces_;
  State state_;
};

/// Reads a table in batches. `sql` takes the last id that was read, and gives the next rows, each starting with its id.
void for_each_row(Database& database, const char* sql, const std::function<void(const Rows&)>& on_row);

}  // namespace tooltrace::store
