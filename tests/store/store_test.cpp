#include "store/store.hpp"

#include <gmock/gmock.h>

#include "gateway/journal.hpp"
#include "kit/chat.hpp"
#include "kit/files.hpp"
#include "report/verdict.hpp"
#include "store/packing.hpp"
#include "store/reader.hpp"
#include "store/removal.hpp"
#include "support/crypto.hpp"

namespace tooltrace::store {
namespace {

using namespace kit;
using testing::HasSubstr;
using Lines = std::vector<trace::Line>;

class StoreTest : public testing::Test {
 protected:
  [[nodiscard]] Store open() const { return {folder.path() / "state/store.db", Store::IfMissing::create}; }

  /// Each call is like one run of a gateway.
  void add(const Lines& lines) const {
    Store store = open();
    gateway::Journal journal(store, nullptr);
    journal.writer().begin();
    for (const trace::Line& line : lines) journal.import(line);
    journal.writer().commit();
    if (file_turns) journal.writer().tidy();
  }

  [[nodiscard]] Lines read(std::optional<EntryId> conversation = std::nullopt) const {
    Store store = open();
    Reader reader(store);
    Lines lines;
    const auto keep = [&](const trace::Line& line) { lines.push_back(line); };
    conversation ? reader.read_conversation(*conversation, keep) : reader.read_all(keep);
    return lines;
  }

  [[nodiscard]] std::string file() const { return read_file(folder.path() / "state/store.db"); }

  TempDir folder;
  bool file_turns = false;
};

Lines loop_about(std::string_view topic) {
  const std::string id = "call_00_" + random_token(24);
  return {round_trip(request({user(topic)}), answer(assistant({call(id)}))),
          round_trip(request({user(topic), assistant({call(id)}), result(id)}), answer(say("assistant", "Done.")))};
}

TEST_F(StoreTest, IsPrivateAndVersioned) {
  EXPECT_EQ(open().database().integer("PRAGMA user_version"), 2);
  EXPECT_EQ(fs::status(folder / "state/store.db").permissions(), fs::perms(0600));
  EXPECT_EQ(fs::status(folder / "state").permissions(), fs::perms(0700));
  open().database().execute("PRAGMA user_version = 99");
  EXPECT_THAT([&] { std::ignore = open(); }, testing::ThrowsMessage<Error>(HasSubstr("schema version 99")));
}

TEST_F(StoreTest, LeavesOtherFilesAlone) {
  write_file(folder / "notes.txt", std::string(200, 'x'));
  EXPECT_THROW(Store(folder / "notes.txt", Store::IfMissing::create), Error);
  EXPECT_EQ(read_file(folder / "notes.txt"), std::string(200, 'x'));
  write_file(folder / "other.db", "");
  Database(folder / "other.db").execute("CREATE TABLE theirs (a)");
  EXPECT_THAT([&] { Store(folder / "other.db", Store::IfMissing::create); },
              testing::ThrowsMessage<Error>(HasSubstr("not a tooltrace store")));
}

TEST_F(StoreTest, GivesEveryCorpusTraceBackWithItsVerdict) {
  Lines all;
  for (const auto& path : all_traces()) {
    const Lines lines = parse_trace(read_file(path));
    add(lines);
    all.insert(all.end(), lines.begin(), lines.end());
    Store store = open();
    const std::optional<EntryId> latest = Reader(store).latest_conversation();
    EXPECT_EQ(report::headline(diagnose(read(latest))), report::headline(diagnose(lines))) << path;
  }
  EXPECT_TRUE(read() == all);
}

TEST_F(StoreTest, AConversationGoesOnAfterARestart) {
  for (const bool filed : {false, true}) {
    file_turns = filed;
    const Lines loop = loop_about(filed ? "one" : "two");
    const auto id = static_cast<EntryId>(read().size() + 1);
    add({loop[0]});
    add({loop_about("other")[0], loop[1]});
    EXPECT_TRUE(read(id) == loop);
  }
}

TEST_F(StoreTest, ALongConversationTakesLittleMoreThanItsLastRequest) {
  Lines lines;
  Texts history = {user()};
  std::size_t allowed = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const std::string id = "call_00_" + random_token(24);
    const std::string message = assistant({call(id)}, R"(,"reasoning_content":")" + random_token(200) + "\"");
    // Agents rewrite older messages, and stamp the time into the system text.
    if (turn > 10) history[history.size() - 19] = result("old", "[cleared]");
    Texts messages = history;
    messages.insert(messages.begin(), say("system", "It is " + std::to_string(turn)));
    lines.emplace_back(round_trip(request(messages), answer(message)));
    allowed += pack(answer(message)).size();
    history.insert(history.end(), {message, result(id, random_token(300))});
  }
  add(lines);
  EXPECT_TRUE(read() == lines);
  EXPECT_LT(file().size(), allowed + (3 * std::get<trace::Exchange>(lines.back()).request.size()));
}

TEST_F(StoreTest, RemovalErasesTheTextAndKeepsWhatOthersShare) {
  const Lines kept = loop_about("public topic");
  add(kept);
  Store running = open();
  gateway::Journal journal(running, nullptr);
  const auto record = [&](const Lines& lines) {
    journal.writer().begin();
    for (const trace::Line& line : lines) journal.import(line);
    journal.writer().commit();
  };
  const Lines secret = loop_about("private topic");
  record(secret);
  Store store = open();
  EXPECT_THROW(remove_conversations(store, {3, 99}), Error);
  EXPECT_EQ(read().size(), 4);
  remove_conversations(store, {3});
  EXPECT_TRUE(read() == kept);
  EXPECT_THAT(file(), testing::AllOf(HasSubstr("public topic"), testing::Not(HasSubstr("private topic"))));
  record({secret[0]});
  EXPECT_TRUE(read(5) == Lines{secret[0]});
}

TEST_F(StoreTest, PruningGoesByAgeAndCount) {
  for (const char* topic : {"a", "b", "c"}) add(loop_about(topic));
  Store store = open();
  EXPECT_EQ(prune(store, {.before = now() - std::chrono::hours(1)}), 0);
  EXPECT_EQ(prune(store, {.before = now(), .dry_run = true}), 3);
  EXPECT_EQ(prune(store, {.keep = 1}), 2);
  EXPECT_EQ(read(5).size(), 2);
  EXPECT_EQ(read().size(), 2);
}

TEST(Packing, NumbersComeBackAtTheExtremes) {
  const std::vector<std::int64_t> numbers = {0, -1, 127, 128, INT64_MAX, INT64_MIN, 5};
  EXPECT_EQ(unpack_numbers(pack_numbers(numbers, 2), 2), numbers);
  EXPECT_THROW(unpack("zgarbage"), Error);
}

}  // namespace
}  // namespace tooltrace::store
