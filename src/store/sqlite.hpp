// A thin owner of SQLite's handles. Failures are thrown as `Error`, with the store's path.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "support/error.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace tooltrace::store {

/// Another process holds the store's lock.
class Busy : public Error {
 public:
  using Error::Error;
};

class Database;

/// One run of a prepared statement. Text and bytes that are bound must outlive it.
class Query {
 public:
  Query(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

  void bind(int position, std::int64_t value);
  void bind(int position, std::string_view bytes);
  template <typename T>
  void bind(int position, const std::optional<T>& value) {
    if (value) bind(position, *value);
  }

  /// Moves to the next row, if there is one.
  bool next();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  Database& database_;
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// A connection, for one thread at a time.
class Database {
 public:
  explicit Database(std::string path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// `sql` must be a literal: its address finds the prepared statement.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    Query result(*this, prepare(sql));
    [[maybe_unused]] int position = 0;  // NOLINT(misc-const-correctness): it changes if there are values.
    (result.bind(++position, values), ...);
    return result;
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

  /// The first column of the first row; unset if there is none or it is null.
  template <typename... Values>
  std::optional<std::int64_t> integer(const char* sql, const Values&... values) {
    Query rows = query(sql, values...);
    return rows.next() && !rows.is_null(0) ? std::optional(rows.integer(0)) : std::nullopt;
  }

  void execute(const std::string& script);
  void wait_for_locks(int milliseconds);
  /// Does nothing if no transaction is open.
  void roll_back() noexcept;
  [[nodiscard]] std::int64_t last_row() const;
  [[nodiscard]] const std::string& path() const { return path_; }
  [[noreturn]] void fail() const;

 private:
  sqlite3_stmt* prepare(const char* sql);

  struct Close {
    void operator()(sqlite3* handle) const;
  };

  std::string path_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  enum class Kind : std::uint8_t { read, write };

  Transaction(Database& database, Kind kind) : database_(database) {
    database.run(kind == Kind::write ? "BEGIN IMMEDIATE" : "BEGIN");
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { database_.roll_back(); }

  void commit() { database_.run("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace tooltrace::store
