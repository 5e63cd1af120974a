#include "store/store.hpp"

#include <fmt/core.h>

#include <array>

#include "support/crypto.hpp"

namespace tooltrace::store {
namespace {

constexpr std::int64_t kSchemaVersion = 2;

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
CREATE INDEX notes_by_source ON entries (source, kind, id) WHERE streamed IS NULL;
)"};

[[noreturn]] void refuse_missing(const Location& location) {
  throw Error(
      fmt::format("nothing has been recorded: there is no store at {}. Start with tooltrace run or serve, or name "
                  "another with --store",
                  location.shown()));
}

std::unique_ptr<Database> open(const Location& location, Store::IfMissing if_missing) {
  if (location.is_postgresql()) return open_postgresql(location);
  if (if_missing == Store::IfMissing::fail && !std::filesystem::exists(location.text())) refuse_missing(location);
  return open_sqlite(location.text());
}

/// Gateways may start together, so the version is read again under the lock.
void migrate(Database& database) {
  Transaction transaction(database, Access::write);
  for (std::int64_t from = database.schema_version(); from < kSchemaVersion; ++from) {
    database.migrate(kMigrations.at(static_cast<std::size_t>(from)), from + 1);
    if (from == 0) database.run("INSERT INTO state VALUES (?, 0, 0, 0)", random_token(43));
  }
  transaction.commit();
}

/// Checks or creates the tables, and gives the secret.
std::string prepare(Database& database, const Location& location, Store::IfMissing if_missing) {
  const std::int64_t version = database.schema_version();
  if (version == 0 && location.is_postgresql() && if_missing == Store::IfMissing::fail) refuse_missing(location);
  if (version > kSchemaVersion) {
    throw Error(
        fmt::format("the store {} has schema version {}, and this tooltrace reads version {}. Upgrade tooltrace",
                    database.name(), version, kSchemaVersion));
  }
  if (version < kSchemaVersion) migrate(database);
  const Query row = database.query("SELECT secret FROM state");
  if (!row->next()) throw Error(fmt::format("the store {} is damaged: its state is missing", database.name()));
  return std::string(row->bytes(0));
}

}  // namespace

Store::Store(const Location& location, IfMissing if_missing)
    : database_(open(location, if_missing)),
      secret_(prepare(*database_, location, if_missing)),
      pieces_(*database_, seed()) {}

void Store::catch_up() {
  const Query row = database_->query(
      "SELECT removals, highest_removed, filed, (SELECT max(id) FROM entries), (SELECT max(id) FROM pieces) FROM "
      "state");
  row->next();
  if (row->integer(0) != state_.removals) pieces_.forget();
  state_ = {row->integer(0), std::max(row->integer(1), row->integer(3)), row->integer(2)};
  pieces_.continue_after(row->integer(4));
}

void for_each_row(Database& database, const char* sql, const std::function<void(const Rows&)>& on_row) {
  for (EntryId last = 0, before = -1; last != before;) {
    before = last;
    for (const Query rows = database.query(sql, before); rows->next(); last = rows->integer(0)) on_row(*rows);
  }
}

}  // namespace tooltrace::store
