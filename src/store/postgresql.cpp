#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "store/pipeline.hpp"
#include "support/text.hpp"

namespace tooltrace::store {
namespace {

using Clock = Pipeline::Clock;

/// How much longer than for a lock traffic waits for a silent server.
constexpr std::chrono::seconds kSilence{2};
constexpr std::chrono::milliseconds kLongestWait = std::chrono::hours(24);
constexpr std::chrono::milliseconds kSlowFailure{500};

class ResultRows final : public Rows {
 public:
  explicit ResultRows(Pipeline::Result result) : result_(std::move(result)) {}

  bool next() override { return ++row_ < PQntuples(result_.get()); }
  [[nodiscard]] bool is_null(int column) const override { return PQgetisnull(result_.get(), row_, column) == 1; }
  [[nodiscard]] std::int64_t integer(int column) const override {
    std::uint64_t value = 0;
    for (const char byte : bytes(column)) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(value);
  }
  [[nodiscard]] std::string_view bytes(int column) const override {
    return {PQgetvalue(result_.get(), row_, column),
            static_cast<std::size_t>(PQgetlength(result_.get(), row_, column))};
  }

 private:
  Pipeline::Result result_;
  int row_ = -1;
};

class Postgresql final : public Database {
 public:
  explicit Postgresql(const Location& location) : Database(location.shown()), location_(location) {}

  void begin(Access access) override {
    connect_if_closed();
    is_in_transaction_ = true;
    run(access == Access::write ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                                : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    if (access == Access::read) return;
    run("SELECT pg_advisory_xact_lock(1414820451)");
    // Maintenance then holds a write up at its start, where it can wait, and not in its middle.
    if (has_tables_) run("LOCK entries, pieces IN ROW EXCLUSIVE MODE");
  }
  void commit() override {
    pipeline_->send("COMMIT", {});
    finish();
    is_in_transaction_ = false;
  }
  void roll_back() noexcept override {
    if (!std::exchange(is_in_transaction_, false) || !pipeline_) return;
    try {
      pipeline_->send("ROLLBACK", {});
      finish();
    } catch (const std::exception&) {
      pipeline_.reset();
    }
  }
  void wait_for_locks(std::chrono::milliseconds patience) override {
    if (std::exchange(patience_, std::max(patience, std::chrono::milliseconds(1))) != patience_)
      has_new_patience_ = true;
  }

  std::int64_t schema_version() override {
    // A look-up by name would use a cache, which can be older than the lock that was just taken.
    has_tables_ =
        integer("SELECT 1 FROM pg_tables WHERE schemaname = 'tooltrace' AND tablename = 'version'").has_value();
    return has_tables_ ? integer("SELECT version FROM tooltrace.version").value_or(0) : 0;
  }
  void migrate(std::string_view script, std::int64_t new_version) override {
    std::string statements(script);
    for (const auto& [theirs, ours] : {std::pair("INTEGER", "BIGINT"),
                                       {"BLOB", "BYTEA"},
                                       {" WITHOUT ROWID", ""},
                                       {"entries (conversation)", "entries (conversation, id)"}})
      replace_all(statements, theirs, ours);
    if (new_version == 1) {
      statements.insert(0, "CREATE TABLE version AS SELECT 0::BIGINT AS version;");
      // Its owner may have made it, for a role that is not allowed to.
      if (!integer("SELECT 1 FROM pg_namespace WHERE nspname = 'tooltrace'"))
        statements.insert(0, "CREATE SCHEMA tooltrace;");
    }
    for (const std::string_view statement : split(statements, ';')) {
      if (!is_blank(statement)) pipeline_->send_once(std::string(statement));
    }
    pipeline_->send_once(fmt::format("UPDATE version SET version = {}", new_version));
  }

  void stop_waiting_when(const std::function<bool()>& is_cancelled) override { is_cancelled_ = is_cancelled; }
  bool claim_pruning() override { return integer("SELECT pg_try_advisory_lock(1414820452)::int") == 1; }

  /// The tables' files do not shrink, so this adds up their rows.
  std::int64_t used_bytes() override {
    return integer(R"(SELECT (SELECT coalesce(sum(100 + length(content)), 0) FROM pieces) +
  coalesce(sum(400 + length(summary) + coalesce(length(answer) + length(arrivals) + length(request), 0) +
               coalesce(length(delivered), 0) + coalesce(length(raw), 0)), 0) FROM entries)")
        .value_or(0);
  }

 private:
  Query start(const char* sql, Parameters parameters) override {
    if (!is_in_transaction_) connect_if_closed();
    pipeline_->send(sql, parameters);
    return std::make_unique<ResultRows>(finish());
  }
  void submit(const char* sql, Parameters parameters) override {
    if (!is_in_transaction_) connect_if_closed();
    pipeline_->send(sql, parameters);
    if (!is_in_transaction_ || pipeline_->is_full()) finish();
  }

  /// After a slow failure, others fail at once for a while, so that they do not each wait as long.
  template <typename Work>
  auto attempt(const Work& work) {
    const Clock::time_point start = Clock::now();
    try {
      return work();
    } catch (const Error& failure) {
      pipeline_.reset();
      last_failure_ = failure.what();
      if (const Clock::duration taken = Clock::now() - start; taken > kSlowFailure)
        next_attempt_ = Clock::now() + taken;
      throw;
    }
  }

  Pipeline::Result finish() {
    return attempt(
        [this] { return pipeline_->finish(patience_ ? *patience_ + kSilence : kLongestWait, is_cancelled_); });
  }

  void connect_if_closed() {
    if (!pipeline_ || !pipeline_->is_open()) {
      if (Clock::now() < next_attempt_) throw Busy(last_failure_);
      attempt([this] { pipeline_.emplace(location_); });
      // A statement's plan is kept, and must not be one that suits only the empty tables of the first day.
      for (const char* setting :
           {"SET search_path = tooltrace", "SET enable_seqscan = off", "SET enable_bitmapscan = off", "SET jit = off",
            "SET plan_cache_mode = force_generic_plan"})
        pipeline_->send_once(setting);
      has_new_patience_ = true;
    }
    if (!std::exchange(has_new_patience_, false)) return;
    if (patience_) {
      pipeline_->send_once(fmt::format("SET lock_timeout = {}", patience_->count()));
      // A gateway that hangs, or is cut off, must not keep the lock from the others.
      pipeline_->send_once("SET idle_in_transaction_session_timeout = '5s'");
    }
    finish();  // Otherwise the settings would join the next transaction, and be rolled back with it.
  }

  Location location_;
  std::optional<Pipeline> pipeline_;
  bool is_in_transaction_ = false;
  bool has_tables_ = false;
  std::function<bool()> is_cancelled_;
  std::optional<std::chrono::milliseconds> patience_;
  bool has_new_patience_ = false;
  Clock::time_point next_attempt_;
  std::string last_failure_;
};

}  // namespace

std::unique_ptr<Database> open_postgresql(const Location& location) { return std::make_unique<Postgresql>(location); }

}  // namespace tooltrace::store
