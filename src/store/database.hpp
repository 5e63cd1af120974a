// What the store needs of SQLite or PostgreSQL. Statements are written once, in SQL that both read, with SQLite's `?`
// and `?1`. Failures are thrown as `Error`, with the store's name.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/location.hpp"
#include "support/error.hpp"

namespace tooltrace::store {

/// Another process holds the store's lock, or its server cannot be reached. Trying again may work.
class Busy : public Error {
 public:
  using Error::Error;
};

/// A value of a statement. Its bytes must outlive the statement's rows.
struct Parameter {
  Parameter(std::int64_t value) : number(value) {}
  Parameter(std::string_view value) : bytes(value), is_number(false) {}
  Parameter(const std::string& value) : Parameter(std::string_view(value)) {}
  template <typename T>
  Parameter(const std::optional<T>& value) : Parameter(value ? Parameter(*value) : Parameter(T())) {
    is_null = !value;
  }

  std::int64_t number = 0;
  std::string_view bytes;
  bool is_number = true;
  bool is_null = false;
};

class Rows {
 public:
  virtual ~Rows() = default;
  /// Moves to the next row, if there is one.
  virtual bool next() = 0;
  [[nodiscard]] virtual bool is_null(int column) const = 0;
  /// Null reads as 0, and as no bytes.
  [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
  [[nodiscard]] virtual std::string_view bytes(int column) const = 0;
};

using Query = std::unique_ptr<Rows>;

/// A read sees the record as it stood at its start. One write runs at a time, among all processes, so ids are committed
/// in their order.
enum class Access : std::uint8_t { read, write };

/// A connection, for one thread at a time.
class Database {
 public:
  explicit Database(std::string name) : name_(std::move(name)) {}
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  /// `sql` must be a literal: its address finds the prepared statement.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    return start(sql, {Parameter(values)...});
  }
  /// Inside a transaction, its failure may be thrown by a later statement, or by the commit.
  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    submit(sql, {Parameter(values)...});
  }
  /// The first column of the first row; unset if there is none or it is null.
  template <typename... Values>
  std::optional<std::int64_t> integer(const char* sql, const Values&... values) {
    const Query rows = query(sql, values...);
    return rows->next() && !rows->is_null(0) ? std::optional(rows->integer(0)) : std::nullopt;
  }

  virtual void begin(Access access) = 0;
  virtual void commit() = 0;
  /// Does nothing if no transaction is open.
  virtual void roll_back() noexcept = 0;
  /// For a connection that traffic waits on. It also limits how long a server may be silent.
  virtual void wait_for_locks(std::chrono::milliseconds patience) = 0;

  /// A statement that waits for a server fails once this says so.
  virtual void stop_waiting_when(const std::function<bool()>& /*is_cancelled*/) {}
  /// Whether this is the one connection among the replicas that prunes. It stays so while it lasts.
  virtual bool claim_pruning() { return true; }

  /// 0 if there are no tables yet. Throws if the tables are someone else's.
  virtual std::int64_t schema_version() = 0;
  /// `script` is in SQLite's dialect. Call it inside a write.
  virtual void migrate(std::string_view script, std::int64_t new_version) = 0;

  /// Without the room that deleted rows have left.
  virtual std::int64_t used_bytes() = 0;
  /// For a quiet moment. With `gives_room_back` it may take long.
  virtual void tidy(bool /*gives_room_back*/) {}
  /// From here on, what is deleted is overwritten, where the database can do that.
  virtual void erase_what_is_deleted() {}

  [[nodiscard]] const std::string& name() const { return name_; }

 protected:
  using Parameters = std::initializer_list<Parameter>;

  virtual Query start(const char* sql, Parameters parameters) = 0;
  virtual void submit(const char* sql, Parameters parameters) = 0;

 private:
  std::string name_;
};

/// The file is created, for its owner alone, if it does not exist.
std::unique_ptr<Database> open_sqlite(const std::filesystem::path& path);
/// It connects again by itself after a failure.
std::unique_ptr<Database> open_postgresql(const Location& location);

/// Rolls back unless it is committed.
class Transaction {
 public:
  Transaction(Database& database, Access access) : database_(database) { database.begin(access); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { database_.roll_back(); }

  void commit() { database_.commit(); }

 private:
  Database& database_;
};

}  // namespace tooltrace::store
