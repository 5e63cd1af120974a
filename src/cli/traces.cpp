#include <fmt/chrono.h>
#include <unistd.h>

#include <limits>
#include <map>
#include <memory>
#include <set>

#include "cli/io.hpp"
#include "cli/quantities.hpp"
#include "cli/store_flag.hpp"
#include "gateway/journal.hpp"
#include "json/write.hpp"
#include "report/synopsis.hpp"
#include "report/transcript.hpp"
#include "report/verdict.hpp"
#include "store/removal.hpp"
#include "trace/format.hpp"

namespace tooltrace::cli {
namespace {

struct TracesFlags {
  StoreFlag store;
  std::string id;
  std::vector<std::string> arguments;
  std::int64_t limit = 20;
  std::int64_t keep = -1;
  std::string older_than;
  bool json = false;
  bool all = false;
  bool dry_run = false;
};

int list(const TracesFlags& flags) {
  if (flags.limit < 1) throw Error("--limit must be 1 or more");
  const report::Terminal terminal = report::Terminal::of(STDOUT_FILENO);
  json::Array rows;
  std::string table;
  if (flags.store.location().is_postgresql() || std::filesystem::exists(flags.store.location().text())) {
    store::Store store = flags.store.open();
    store::Reader reader(store);
    for (const auto& conversation : reader.conversations(flags.all ? std::numeric_limits<std::size_t>::max()
                                                                   : static_cast<std::size_t>(flags.limit))) {
      const report::Synopsis listed = report::Synopsis::of(reader, conversation);
      rows.add(json::Raw{listed.json});
      table += terminal.clip(fmt::format(
                   "{:>6}  {:%Y-%m-%d %H:%M}  {:>9}  {:<17}  {}", conversation.id,
                   fmt::localtime(std::chrono::system_clock::to_time_t(conversation.last)), conversation.exchanges,
                   listed.boundary.empty() ? listed.health : fmt::format("{} at {}", listed.health, listed.boundary),
                   listed.opening)) +
               "\n";
    }
  }
  if (flags.json) {
    write_output(rows.text() + "\n");
  } else if (table.empty()) {
    tell(fmt::format("no conversation has been recorded in {}", flags.store.location().shown()));
  } else {
    write_output(fmt::format("{:>6}  {:<16}  {:>9}  {:<17}  {}\n{}", "ID", "LAST REQUEST", "EXCHANGES", "VERDICT",
                             "OPENING", table));
  }
  return 0;
}

int show(const TracesFlags& flags) {
  store::Store store = flags.store.open();
  store::Reader reader(store);
  report::Transcript transcript(report::Terminal::of(STDOUT_FILENO), flags.all);
  json::Array lines;
  reader.read_conversation(choose_conversation(reader, flags.id), [&](const trace::Line& line) {
    if (flags.json) {
      lines.add(json::Raw{trace::write_line(line)});
    } else {
      write_output(transcript.text_of(line));
    }
  });
  if (flags.json) write_output(lines.text() + "\n");
  return 0;
}

int export_lines(const TracesFlags& flags) {
  if (flags.all && !flags.arguments.empty()) throw Error("give ids or --all, not both");
  store::Store store = flags.store.open();
  store::Reader reader(store);
  const auto write = [](const trace::Line& line) { write_output(trace::write_line(line) += '\n'); };
  if (flags.all) {
    reader.read_all(write);
    return 0;
  }
  for (const std::string& id : flags.arguments.empty() ? std::vector<std::string>{""} : flags.arguments) {
    reader.read_conversation(choose_conversation(reader, id), write);
  }
  return 0;
}

int import_files(const TracesFlags& flags) {
  if (flags.arguments.empty()) throw Error("name a trace file, or - for standard input");
  store::Store store(flags.store.location(), store::Store::IfMissing::create);
  std::set<store::EntryId> conversations;
  std::size_t lines = 0;
  for (const std::string& path : flags.arguments) {
    gateway::Journal journal(store, nullptr);
    journal.writer().begin();
    const auto add = [&](trace::Line line) {
      ++lines;
      if (const auto conversation = journal.import(std::move(line)).conversation) conversations.insert(*conversation);
    };
    read_inputs({path}, add, {.annotates_traces = false});
    journal.writer().commit();
    if (flags.arguments.size() > 1) tell("imported " + path);
  }
  tell(fmt::format("imported {} in {}", counted(lines, "line"), counted(conversations.size(), "conversation")));
  write_output(flags.json ? fmt::format("[{}]\n", fmt::join(conversations, ","))
                          : fmt::format("{}\n", fmt::join(conversations, "\n")));
  return 0;
}

int remove(const TracesFlags& flags) {
  if (flags.arguments.empty()) throw Error("name the conversations to remove. tooltrace traces list shows the ids");
  std::vector<store::EntryId> ids;
  for (const std::string& text : flags.arguments) {
    const std::optional<store::EntryId> id = parse_id(text);
    if (!id) throw Error(fmt::format("\"{}\" is not a conversation's id", text));
    ids.push_back(*id);
  }
  store::Store store = flags.store.open();
  store::remove_conversations(store, ids);
  tell("removed " + counted(ids.size(), "conversation"));
  return 0;
}

int prune(const TracesFlags& flags) {
  store::Pruning pruning{.dry_run = flags.dry_run};
  if (!flags.older_than.empty()) {
    const std::optional<std::chrono::seconds> age = parse_age(flags.older_than);
    if (!age) throw Error(fmt::format("\"{}\" is not an age such as 45m, 12h, 30d or 2w", flags.older_than));
    pruning.before = now() - *age;
  }
  if (flags.keep >= 0) pruning.keep = static_cast<std::size_t>(flags.keep);
  if (!pruning.before && !pruning.keep) throw Error("say what to prune, with --older-than AGE or --keep-latest N");
  store::Store store = flags.store.open();
  tell(fmt::format("{} {}", flags.dry_run ? "would remove" : "removed",
                   counted(store::prune(store, pruning), "conversation")));
  return 0;
}

}  // namespace

Command traces_command() {
  auto flags = std::make_shared<TracesFlags>();
  const auto action = [&](std::string name, std::string summary, std::string example, std::vector<Option> options,
                          int (*run)(const TracesFlags&)) {
    options.push_back(flags->store.option());
    return Command{std::move(name), std::move(summary), "tooltrace traces " + std::move(example), std::move(options),
                   [flags, run] { return run(*flags); }};
  };
  const Option json{"--json", &flags->json, "", "Print JSON"};
  const auto all = [&](std::string help) { return Option{"--all", &flags->all, "", std::move(help), true}; };
  return {
      .name = "traces",
      .summary = "List, show, export, import and delete recorded conversations",
      .example = "tooltrace traces list",
      .subcommands = {
          action("list", "List the latest conversations with their verdicts", "list --limit 5",
                 {{"--limit", &flags->limit, "N", "How many (default: 20)"}, all("List every conversation"), json},
                 list),
          action("show", "Show a conversation turn by turn", "show 12",
                 {{"id", &flags->id, "ID", "The conversation (default: the latest)"},
                  all("Do not abridge long texts"),
                  json},
                 show),
          action("export", "Write conversations to standard output as a trace file", "export 12 > trace.jsonl",
                 {{"id", &flags->arguments, "ID...", "The conversations (default: the latest)"},
                  all("Write the whole store")},
                 export_lines),
          action("import", "Add trace files to the store, and print the conversations' ids", "import trace.jsonl",
                 {{"file", &flags->arguments, "FILE...", "Trace files, or - for standard input"}, json}, import_files),
          action("remove", "Delete conversations", "remove 12 15",
                 {{"id", &flags->arguments, "ID...", "The conversations"}}, remove),
          action("prune", "Delete old conversations", "prune --older-than 30d",
                 {{"--older-than", &flags->older_than, "AGE",
                   "Delete those last recorded longer ago than this, such as 30d", true},
                  {"--keep-latest", &flags->keep, "N", "Keep this many of the latest", true},
                  {"--dry-run", &flags->dry_run, "", "Only count them", true}},
                 prune),
      }};
}

}  // namespace tooltrace::cli
