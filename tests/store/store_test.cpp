#include "store/store.hpp"

#include <atomic>
#include <future>

#include <gmock/gmock.h>

#include "gateway/journal.hpp"
#include "kit/chat.hpp"
#include "kit/files.hpp"
#include "kit/postgres.hpp"
#include "kit/responses.hpp"
#include "protocol/request_reader.hpp"
#include "store/packing.hpp"
#include "store/reader.hpp"
#include "store/removal.hpp"
#include "store/turn_memory.hpp"
#include "support/crypto.hpp"

namespace tooltrace::store {
namespace {

using namespace kit;
using testing::HasSubstr;
using Lines = std::vector<trace::Line>;

class StoreTest : public OnBothDatabases {
 protected:
  [[nodiscard]] Store open() const { return {location(), Store::IfMissing::create}; }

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

  bool file_turns = false;
};

INSTANTIATE_TEST_SUITE_P(, StoreTest, both_databases(), database_name);

Lines loop_about(std::string_view topic) {
  const std::string id = "call_00_" + random_token(24);
  return {round_trip(request({user(topic)}), answer(assistant({call(id)}))),
          round_trip(request({user(topic), assistant({call(id)}), result(id)}), answer(say("assistant", "Done.")))};
}

TEST(SqliteStore, IsPrivate) {
  const TempDir folder;
  const Store store(folder / "state/store.db", Store::IfMissing::create);
  EXPECT_EQ(fs::status(folder / "state/store.db").permissions(), fs::perms(0600));
  EXPECT_EQ(fs::status(folder / "state").permissions(), fs::perms(0700));
}

TEST_P(StoreTest, IsMadeOnceByManyAndRefusedIfItIsNewer) {
  EXPECT_THAT([&] { Store(location(), Store::IfMissing::fail); },
              testing::ThrowsMessage<Error>(HasSubstr("nothing has been recorded")));
  std::vector<std::future<std::string>> secrets(8);
  for (auto& secret : secrets) secret = std::async(std::launch::async, [this] { return open().secret(); });
  const std::string first = open().secret();
  for (auto& secret : secrets) EXPECT_EQ(secret.get(), first);

  Store store = open();
  Transaction transaction(store.database(), Access::write);
  store.database().migrate("", 99);
  transaction.commit();
  EXPECT_THAT([&] { std::ignore = open(); }, testing::ThrowsMessage<Error>(HasSubstr("schema version 99")));
}

TEST(SqliteStore, LeavesOtherFilesAlone) {
  const TempDir folder;
  write_file(folder / "notes.txt", std::string(200, 'x'));
  EXPECT_THROW(Store(folder / "notes.txt", Store::IfMissing::create), Error);
  EXPECT_EQ(read_file(folder / "notes.txt"), std::string(200, 'x'));
  open_sqlite(folder / "other.db")->run("CREATE TABLE theirs (a)");
  EXPECT_THAT([&] { Store(folder / "other.db", Store::IfMissing::create); },
              testing::ThrowsMessage<Error>(HasSubstr("not a tooltrace store")));
}

TEST_P(StoreTest, GivesEveryCorpusTraceBackWithItsVerdict) {
  Lines all;
  for (const auto& path : all_traces()) {
    const Lines lines = parse_trace(read_file(path));
    add(lines);
    all.insert(all.end(), lines.begin(), lines.end());
    Store store = open();
    const std::optional<EntryId> latest = Reader(store).latest_conversation();
    EXPECT_EQ(diagnose(read(latest)).headline(), diagnose(lines).headline()) << path;
  }
  EXPECT_TRUE(read() == all);
}

TEST_P(StoreTest, AConversationGoesOnAfterARestart) {
  for (const bool filed : {false, true}) {
    file_turns = filed;
    const Lines loop = loop_about(filed ? "one" : "two");
    const auto id = static_cast<EntryId>(read().size() + 1);
    add({loop[0]});
    add({loop_about("other")[0], loop[1]});
    EXPECT_TRUE(read(id) == loop);
  }
}

TEST_P(StoreTest, ALongConversationTakesLittleMoreThanItsLastRequest) {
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
  EXPECT_LT(static_cast<std::size_t>(open().database().used_bytes()),
            ((is_postgresql() ? 2 : 1) * allowed) + (4 * std::get<trace::Exchange>(lines.back()).request.size()));
}

TEST_P(StoreTest, ATurnIsKnownOnlyToItsModelWhereverALongRequestNamesThat) {
  Texts messages;
  for (int count = 0; count < 300; ++count) messages.push_back(user(std::to_string(count)));
  std::string named_last = request(messages);
  named_last.insert(named_last.size() - 1, R"(,"model":"other")");
  add({round_trip(request(messages), answer(assistant({call()}))),
       round_trip(named_last, answer(assistant({call("call_0a1b2c3d4e5f6789")})))});
  const auto is_known = [this](std::string_view id, const std::string& model) {
    Request asked =
        protocol::RequestReader(1 << 20, 0).read(Protocol::chat, request({user(), assistant({call(id)}, "")}));
    asked.model = model;
    return TurnMemory(location()).recall("", asked).at(1) != nullptr;
  };
  EXPECT_TRUE(is_known(kCallId, "deepseek-v4-pro"));
  EXPECT_FALSE(is_known(kCallId, "other"));
  EXPECT_TRUE(is_known("call_0a1b2c3d4e5f6789", "other"));
  EXPECT_FALSE(is_known("call_0a1b2c3d4e5f6789", "deepseek-v4-pro"));
}

TEST_P(StoreTest, ALostTurnKeepsItsTwinFromBeingRecalled) {
  const std::string turn = assistant({call("call_0")});
  add({round_trip(request({user()}), answer(turn))});
  const Request asked = protocol::RequestReader(1 << 20, 0).read(Protocol::chat, request({user(), turn}));
  TurnMemory memory(location());
  EXPECT_NE(memory.recall("", asked).at(1), nullptr);
  const TurnKey lost = TurnKey::of(hash(""), asked.history[1].before, *asked.history[1]);
  Store store(location(), Store::IfMissing::fail);
  Writer writer(store);
  writer.begin();
  TurnIndex::file_lost(store, std::vector{lost, lost});
  writer.commit();
  EXPECT_EQ(memory.recall("", asked).at(1), nullptr);
}

TEST_P(StoreTest, ATurnWithTwoIdsIsFoundByEitherAfterCompactionAndIsRemovedWhole) {
  constexpr std::string_view kStreamedId = "call_9f3b1c7e5a2d8064";
  const std::string thought = ollama_item("Look.") + ",";
  add({responses_trip(opening_request(), stream_of(thought + function_call(kStreamedId), thought + function_call()))});
  const auto recalled = [this](std::string_view id) {
    const std::string body = R"({"model":"m","input":[)" + user("A summary.") + "," + function_call(id) + "]}";
    const KnownTurnPtr turn =
        TurnMemory(location()).recall("", protocol::RequestReader(1 << 20, 0).read(Protocol::responses, body)).at(1);
    return turn ? turn->reasoning.text : "unknown";
  };
  EXPECT_EQ(recalled(kCallId), "Look.");
  EXPECT_EQ(recalled(kStreamedId), "Look.");
  EXPECT_EQ(recalled("call_0a1b2c3d4e5f6789"), "unknown");
  Store store = open();
  remove_conversations(store, {1});
  EXPECT_EQ(store.database().integer("SELECT count(*) FROM turns"), 0);
}

TEST_P(StoreTest, RemovalErasesTheTextAndKeepsWhatOthersShare) {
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
  std::string left = is_postgresql() ? "" : read_file(location());
  for (const Query row = store.database().query("SELECT content FROM pieces"); row->next();) left += row->bytes(0);
  EXPECT_THAT(left, testing::AllOf(HasSubstr("public topic"), testing::Not(HasSubstr("private topic"))));
  record({secret[0]});
  EXPECT_TRUE(read(5) == Lines{secret[0]});
}

TEST_P(StoreTest, PruningGoesByAgeAndCount) {
  for (const char* topic : {"a", "b", "c"}) add(loop_about(topic));
  Store store = open();
  EXPECT_EQ(prune(store, {.before = now() - std::chrono::hours(1)}), 0);
  EXPECT_EQ(prune(store, {.before = now(), .dry_run = true}), 3);
  EXPECT_EQ(prune(store, {.keep = 1}), 2);
  EXPECT_EQ(read(5).size(), 2);
  EXPECT_EQ(read().size(), 2);
  EXPECT_EQ(prune(store, {.keep = 0}), 1);
  EXPECT_EQ(prune(store, {.keep = 0}), 0);
}

TEST_P(StoreTest, PruningBesideWritersLosesNoPieceThatTheyTakeUpAgain) {
  const std::string shared = random_token(2000);
  add(loop_about(shared));
  std::atomic<bool> is_done = false;
  std::future<void> pruning = std::async(std::launch::async, [&] {
    for (Store store = open(); !is_done;) prune(store, {.keep = 1, .is_cancelled = [] { return false; }});
  });
  Store running = open();
  gateway::Journal journal(running, nullptr);
  for (int round = 0; round < 300; ++round) {
    // Each of the three texts falls out of use, and comes back.
    const trace::Line line = round_trip(request({user(shared + std::to_string(round % 3))}),
                                        answer(say("assistant", std::to_string(round))));
    journal.writer().begin();
    const EntryId id = journal.import(line).id;
    journal.writer().commit();
    Store store = open();
    EXPECT_TRUE(Reader(store).read_exchange(id, 1) == std::get<trace::Exchange>(line) || read(id).empty());
  }
  is_done = true;
  pruning.get();
  prune(running, {.keep = 1});
  EXPECT_LT(running.database().integer("SELECT count(*) FROM pieces"), 10);
}

TEST(Location, NeverShowsAPassword) {
  EXPECT_EQ(
      Location(std::string("postgresql://ann:s3%40cret@db:5/x?password=s3cret&sslmode=require&sslpassword=z")).shown(),
      "postgresql://ann@db:5/x?sslmode=require");
  for (const char* url : {"postgresql://ann:s3cret@127.0.0.1:1/x", "postgresql://ann:s3@cret@127.0.0.1:1/x",
                          "postgres://ann:s3/cret@127.0.0.1:1", "postgres://ann:cret%zz@127.0.0.1:1",
                          "mysql://ann:s3cret@127.0.0.1:1", "host=127.0.0.1 password=s3cret"}) {
    const Finished refused = run({"traces", "list", "--store", url});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, testing::Not(HasSubstr("cret"))) << url;
  }
}

TEST(Packing, NumbersComeBackAtTheExtremes) {
  const std::vector<std::int64_t> numbers = {0, -1, 127, 128, INT64_MAX, INT64_MIN, 5};
  EXPECT_EQ(unpack_numbers(pack_numbers(numbers, 2), 2), numbers);
  EXPECT_THROW(unpack("zgarbage"), Error);
}

}  // namespace
}  // namespace tooltrace::store
