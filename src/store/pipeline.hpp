// A connection to PostgreSQL. Statements are sent without waiting for their results, so that a group of writes costs
// one round trip. Any failure ends the connection, and with it the transaction.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "store/database.hpp"
#include "store/libpq.hpp"

namespace tooltrace::store {

class Pipeline {
 public:
  using Result = std::unique_ptr<PGresult, std::decay_t<decltype(PQclear)>>;
  using Clock = std::chrono::steady_clock;

  /// Throws `Busy` if the server cannot be reached.
  explicit Pipeline(const Location& location);

  /// False once it has failed, or the server has closed it.
  bool is_open();
  /// `sql` is a literal in the store's dialect.
  void send(const char* sql, std::initializer_list<Parameter> parameters);
  void send_once(const std::string& sql);
  /// Waits for all that was sent, and gives the last result that has rows. `patience` is for each silence.
  Result finish(Clock::duration patience, const std::function<bool()>& is_cancelled);
  /// Enough is waiting that it should be finished.
  [[nodiscard]] bool is_full() const { return unfinished_bytes_ > kMostUnfinishedBytes; }

 private:
  static constexpr std::size_t kMostUnfinishedBytes = std::size_t{1} << 20U;

  void await(Clock::duration patience, const std::function<bool()>& is_cancelled);
  void check(int succeeded);
  [[noreturn]] void fail(std::string_view cause, bool may_pass = true);

  std::string name_;
  std::unique_ptr<PGconn, std::decay_t<decltype(PQfinish)>> connection_;
  std::unordered_map<const char*, std::string> statements_;
  std::size_t unfinished_bytes_ = 0;
};

}  // namespace tooltrace::store
