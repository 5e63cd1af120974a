#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "support/crypto.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"

namespace tooltrace::store {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kApplicationId = 0x54547263;  // "TTrc"
constexpr std::int64_t kSchemaVersion = 2;
constexpr int kLockWaitMilliseconds = 10'000;

/// Each takes a store to the next version, from 0.
constexpr std::array<std::string_view, kSchemaVersion> kMigrations = {
    R"(
CREATE TABLE state (secret BLOB NOT NULL, removals INTEGER NOT NULL, highest_removed INTEGER NOT NULL,
                    filed INTEGER NOT NULL);
CREATE TABLE pieces (id INTEGER PRIMARY KEY, digest BLOB, content BLOB NOT NULL);
CREATE INDEX pieces_by_digest ON pieces (digest) WHERE digest IS NOT NULL;
CREATE TABLE entries (
  id INTEGER PRIMARY KEY,
  kind INTEGER NOT NULL,
  source INTEGER NOT NULL,
  conversation INTEGER,
  recorded INTEGER NOT NULL,
  started INTEGER,
  has_tools INTEGER,
  turn INTEGER,
  context INTEGER,
  call_ids INTEGER,
  reasoning INTEGER,
  streamed INTEGER,
  request_headers BLOB,
  request BLOB,
  forwarded BLOB,
  prompt BLOB,
  unserialised BLOB,
  summary BLOB NOT NULL,
  arrivals BLOB,
  answer BLOB,
  delivered BLOB,
  raw BLOB
);
CREATE INDEX entries_by_conversation ON entries (conversation);
CREATE TABLE turns (turn INTEGER, context INTEGER, call_ids INTEGER, reasoning INTEGER, id INTEGER, conversation INTEGER,
                    PRIMARY KEY (turn, context, id)) WITHOUT ROWID;
CREATE INDEX turns_by_ids ON turns (call_ids);
)",
    // Version 1 did not say which sources were files, so all of them count as such.
    R"(
CREATE TABLE sources (source INTEGER PRIMARY KEY, origin INTEGER NOT NULL);
INSERT INTO sources SELECT DISTINCT source, 1 FROM entries;
CREATE INDEX notes_by_source ON entries (source, kind, id) WHERE conversation IS NULL AND kind > 1;
)"};

[[noreturn]] void cannot_create(const fs::path& path) {
  throw Error(fmt::format("cannot create {}: {}", path.string(), std::generic_category().message(errno)));
}

/// SQLite gives its log and index files the mode of this one.
std::string ensure_file(const fs::path& path, Store::IfMissing if_missing) {
  if (contains(path.string(), "://")) throw Error("--store takes the path of a file");
  if (fs::is_directory(path))
    throw Error(
        fmt::format("the store {} is a folder; name a file, such as {}", path.string(), (path / "traces.db").string()));
  if (!fs::exists(path)) {
    if (if_missing == Store::IfMissing::fail) {
      throw Error(
          fmt::format("nothing has been recorded: there is no store at {}. Start with tooltrace serve, or name another "
                      "with --store",
                      path.string()));
    }
    create_private_folders(path.parent_path());
    const int descriptor = open(path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) cannot_create(path);
    close(descriptor);
  }
  return fs::absolute(path).string();
}

/// SQLite does not wait for the lock that this takes, and two gateways may start together.
void switch_to_wal(Database& database) {
  constexpr std::chrono::milliseconds kPause{10};
  for (int attempts_left = 500;; --attempts_left) {
    try {
      database.execute("PRAGMA journal_mode = WAL");
      return;
    } catch (const Busy&) {
      if (attempts_left == 0) throw;
      std::this_thread::sleep_for(kPause);
    }
  }
}

/// Checks or creates the tables, and gives the secret.
std::string prepare(Database& database) {
  database.wait_for_locks(kLockWaitMilliseconds);
  const auto is_empty = [&] { return database.integer("SELECT count(*) FROM sqlite_master") == 0; };
  if (is_empty()) {
    chmod(database.path().c_str(), S_IRUSR | S_IWUSR);  // The empty file may have been made by someone else.
    switch_to_wal(database);
  }
  const auto version_now = [&] { return database.integer("PRAGMA user_version").value_or(0); };
  const auto is_behind = [&] {
    return is_empty() ||
           (database.integer("PRAGMA application_id") == kApplicationId && version_now() < kSchemaVersion);
  };
  if (is_behind()) {
    Transaction transaction(database, Transaction::Kind::write);
    while (is_behind()) {
      const std::int64_t from = is_empty() ? 0 : version_now();
      database.execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {}",
                                   kMigrations.at(static_cast<std::size_t>(from)), kApplicationId, from + 1));
      if (from == 0) database.run("INSERT INTO state VALUES (?, 0, 0, 0)", random_token(43));
    }
    transaction.commit();
  }
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw Error(fmt::format("{} is a database, but not a tooltrace store", database.path()));
  }
  if (const std::int64_t version = version_now(); version != kSchemaVersion) {
    throw Error(
        fmt::format("the store {} has schema version {}, and this tooltrace reads version {}. Upgrade tooltrace",
                    database.path(), version, kSchemaVersion));
  }
  database.execute("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; PRAGMA wal_autocheckpoint = 4096");
  Query row = database.query("SELECT secret FROM state");
  if (!row.next()) throw Error(fmt::format("the store {} is damaged: its state is missing", database.path()));
  return std::string(row.bytes(0));
}

}  // namespace

fs::path default_path() {
  fs::path state = environment_variable("XDG_STATE_HOME");
  if (!state.is_absolute()) {
    const std::string home = environment_variable("HOME");
    if (home.empty()) throw Error("HOME is not set, so name the store with --store");
    state = fs::path(home) / ".local" / "state";
  }
  return state / "tooltrace" / "traces.db";
}

Store::Store(const fs::path& path, IfMissing if_missing)
    : database_(ensure_file(path, if_missing)), secret_(prepare(database_)), pieces_(database_, seed()) {}

void Store::catch_up() {
  Query row = database_.query("SELECT removals, highest_removed, filed FROM state");
  row.next();
  if (row.integer(0) != state_.removals) pieces_.forget();
  state_ = {row.integer(0), row.integer(1), row.integer(2)};
}

}  // namespace tooltrace::store
