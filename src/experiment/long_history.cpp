#include "experiment/long_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "experiment/loop.hpp"
#include "experiment/pair.hpp"
#include "json/write.hpp"

namespace tooltrace::experiment {
namespace {

constexpr std::size_t kLargestFile = 6000;
constexpr std::size_t kReadsATask = 4;

constexpr auto kNouns =
    std::to_array<std::string_view>({"order", "invoice", "session", "buffer", "route", "tenant", "quota", "record",
                                     "cursor", "payload", "token", "shard", "report"});
constexpr auto kVerbs = std::to_array<std::string_view>(
    {"load", "merge", "validate", "flush", "resolve", "encode", "retry", "split", "expire", "render", "count"});

class Author {
 public:
  std::string_view noun() { return kNouns.at(next() % kNouns.size()); }
  std::string_view verb() { return kVerbs.at(next() % kVerbs.size()); }

  std::string source(std::size_t bytes) {
    std::string text;
    for (std::size_t line = 1; text.size() < bytes; line += 7) {
      const std::string_view subject = noun();
      const std::string_view other = noun();
      const std::string_view action = verb();
      const std::string_view inner = verb();
      text += fmt::format(
          "{4}\tdef {0}_{1}({1}: dict, limit: int = {10}) -> list[str]:\n{5}\t    \"\"\"Return the {2} ids of one "
          "{1}.\"\"\"\n"
          "{6}\t    if not {1}.get(\"{2}s\"):\n{7}\t        raise ValueError(f\"no {2} in {{{1}['id']}}\")\n"
          "{8}\t    return [{3}_{2}(item) for item in {1}[\"{2}s\"][:limit]]\n{9}\t\n",
          action, subject, other, inner, line, line + 1, line + 2, line + 3, line + 4, line + 5, next() % 500);
    }
    return text;
  }

 private:
  Hash next() { return state_ = mix(state_, 1); }

  Hash state_ = 0;
};

Message turn(std::string reasoning, std::string text) {
  return {.role = Role::assistant,
          .content = Presence::present,
          .text = std::move(text),
          .reasoning = {.presence = Presence::present, .text = std::move(reasoning)}};
}

}  // namespace

std::vector<Message> long_history(std::size_t bytes) {
  Author author;
  std::vector<Message> history;
  std::size_t reads = 0;
  for (std::size_t size = 0; size < bytes;) {
    const std::string_view topic = author.noun();
    history.push_back(
        {.role = Role::user,
         .text = fmt::format("Find out where we {} the {}, and what can go wrong there.", author.verb(), topic)});
    for (std::size_t step = 0; step < kReadsATask && size < bytes; ++step) {
      const std::string file = fmt::format("src/{}/{}_{}.py", topic, author.verb(), reads);
      const std::string id = invented_id(reads++);
      Message& reading = history.emplace_back(
          turn(fmt::format("The {} logic may be in {}. I should read it before I say more.", topic, file), ""));
      reading.calls = {
          {.id = id, .name = std::string(kNoteTool), .arguments = json::Object().add("name", file).take()}};
      size += reading.heap_bytes();
      history.push_back({.role = Role::tool,
                         .results = {{id, author.source(std::min(kLargestFile, bytes - std::min(bytes - 1, size)))}}});
      size += history.back().results[0].text.size();
    }
    history.push_back(turn("I have seen enough to answer.",
                           fmt::format("It is done in src/{0}. A {0} without its list raises ValueError.", topic)));
  }
  return history;
}

}  // namespace tooltrace::experiment
