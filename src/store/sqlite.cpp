#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>

#include "store/database.hpp"
#include "support/files.hpp"

namespace tooltrace::store {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kApplicationId = 0x54547263;  // "TTrc"
constexpr int kLockWaitMilliseconds = 10'000;
/// Rewriting the file holds the lock, so a store with more than this left keeps its free pages for new rows instead.
constexpr std::int64_t kMostBytesToRewrite = std::int64_t{256} << 20U;

class Sqlite final : public Database {
 public:
  explicit Sqlite(const std::string& path) : Database(path) {
    // The count of allocated memory takes a global lock on every allocation.
    [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    if (code != SQLITE_OK) fail();
    sqlite3_busy_timeout(handle, kLockWaitMilliseconds);
    if (is_empty()) {
      chmod(path.c_str(), S_IRUSR | S_IWUSR);  // The empty file may have been made by someone else.
      switch_to_wal();
    }
    execute("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 4096");
  }

  void begin(Access access) override { run(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN"); }
  void commit() override { run("COMMIT"); }
  void roll_back() noexcept override {
    if (sqlite3_get_autocommit(handle_.get()) == 0) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
  void wait_for_locks(std::chrono::milliseconds patience) override {
    sqlite3_busy_timeout(handle_.get(), static_cast<int>(patience.count()));
  }

  std::int64_t schema_version() override {
    if (is_empty()) return 0;
    if (integer("PRAGMA application_id") != kApplicationId)
      throw Error(fmt::format("{} is a database, but not a tooltrace store", name()));
    return integer("PRAGMA user_version").value_or(0);
  }
  void migrate(std::string_view script, std::int64_t new_version) override {
    execute(
        fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}", script, kApplicationId, new_version));
  }

  std::int64_t used_bytes() override {
    return integer(
               "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
               "pragma_page_size")
        .value_or(0);
  }
  /// Afterwards the store's own file has everything, and can be copied alone.
  void tidy(bool gives_room_back) override {
    if (gives_room_back && used_bytes() <= kMostBytesToRewrite) execute("VACUUM");
    execute("PRAGMA wal_checkpoint(TRUNCATE)");
  }
  void erase_what_is_deleted() override { execute("PRAGMA secure_delete = ON"); }

 private:
  class Cursor final : public Rows {
   public:
    Cursor(const Sqlite& database, sqlite3_stmt* statement)
        : database_(database), statement_(statement, sqlite3_reset) {}

    void bind(Parameters parameters) {
      int position = 0;
      for (const Parameter& parameter : parameters) {
        if (bind(++position, parameter) != SQLITE_OK) database_.fail();
      }
    }
    bool next() override {
      const int code = sqlite3_step(statement_.get());
      if (code != SQLITE_ROW && code != SQLITE_DONE) database_.fail();
      return code == SQLITE_ROW;
    }
    [[nodiscard]] bool is_null(int column) const override {
      return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
    }
    [[nodiscard]] std::int64_t integer(int column) const override {
      return sqlite3_column_int64(statement_.get(), column);
    }
    [[nodiscard]] std::string_view bytes(int column) const override {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
      return {data == nullptr ? "" : data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
    }

   private:
    int bind(int position, const Parameter& value) {
      if (value.is_null) return sqlite3_bind_null(statement_.get(), position);
      if (value.is_number) return sqlite3_bind_int64(statement_.get(), position, value.number);
      return sqlite3_bind_blob64(statement_.get(), position, value.bytes.empty() ? "" : value.bytes.data(),
                                 value.bytes.size(), SQLITE_STATIC);
    }

    const Sqlite& database_;
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement_;
  };
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  Query start(const char* sql, Parameters parameters) override {
    auto cursor = std::make_unique<Cursor>(*this, prepare(sql));
    cursor->bind(parameters);
    return cursor;
  }
  void submit(const char* sql, Parameters parameters) override {
    Cursor cursor(*this, prepare(sql));
    cursor.bind(parameters);
    cursor.next();
  }

  sqlite3_stmt* prepare(const char* sql) {
    std::unique_ptr<sqlite3_stmt, Finalize>& statement = statements_[sql];
    if (sqlite3_stmt* made = nullptr; !statement) {
      if (sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr) != SQLITE_OK) fail();
      statement.reset(made);
    }
    return statement.get();
  }

  void execute(const std::string& script) {
    if (sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
  }

  bool is_empty() { return integer("SELECT count(*) FROM sqlite_master") == 0; }

  /// SQLite does not wait for the lock that this takes, and two gateways may start together.
  void switch_to_wal() {
    for (int attempts_left = 500;; --attempts_left) {
      try {
        execute("PRAGMA journal_mode = WAL");
        return;
      } catch (const Busy&) {
        if (attempts_left == 0) throw;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
  }

  [[noreturn]] void fail() const {
    const std::string message = fmt::format("the store {}: {}", name(), sqlite3_errmsg(handle_.get()));
    if (sqlite3_errcode(handle_.get()) == SQLITE_BUSY) throw Busy(message);
    throw Error(message);
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Finalize>> statements_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const fs::path& path) {
  if (fs::is_directory(path))
    throw Error(
        fmt::format("the store {} is a folder; name a file, such as {}", path.string(), (path / "traces.db").string()));
  if (!fs::exists(path)) {
    // SQLite gives its log and index files the mode of this one.
    create_private_folders(path.parent_path());
    const int descriptor = open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
      throw Error(fmt::format("cannot create {}: {}", path.string(), std::generic_category().message(errno)));
    close(descriptor);
  }
  return std::make_unique<Sqlite>(fs::absolute(path).string());
}

}  // namespace tooltrace::store
