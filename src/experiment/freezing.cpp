#include "experiment/freezing.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "json/splice.hpp"
#include "json/string.hpp"
#include "protocol/request_writer.hpp"
#include "protocol/wire.hpp"
#include "servers/profile.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "trace/reading.hpp"

namespace tooltrace::experiment {
namespace {

using diagnosis::Code;

using protocol::read_request;

std::string with_invented_ids(std::string_view body) {
  static const LazyRE2 kHostedId = {R"re("(call_\d\d_[A-Za-z0-9]{20,})")re"};
  std::map<std::string, std::size_t> numbers;
  std::string out;
  re2::StringPiece rest(body.data(), body.size());
  const char* copied = body.data();
  for (re2::StringPiece id; RE2::FindAndConsume(&rest, *kHostedId, &id); copied = id.data() + id.size())
    out.append(copied, id.data())
        .append(invented_id(numbers.try_emplace(std::string(id), numbers.size()).first->second));
  return out.append(copied, body.data() + body.size());
}

std::string with_plain_names(Protocol protocol, std::string body) {
  const std::shared_ptr<const Toolset> tools = read_request(protocol, body).tools;
  for (const Tool& tool : tools->all()) {
    std::string name = tool.name;
    std::ranges::replace_if(name, [](char c) { return !is_letter(c) && !is_digit(c) && c != '-'; }, '_');
    replace_all(body, json::quote(tool.name), json::quote(name));
  }
  return body;
}

/// The request before it, that one's answer as it was returned, and a result for each call.
std::string with_turn_as_returned(const Recording& recording, std::int64_t number) {
  const trace::Exchange& failed = recording.exchange(number);
  const Protocol protocol = failed.protocol().value();
  const Request request = read_request(protocol, failed.request);
  for (std::int64_t earlier = number - 1; earlier > 0; --earlier) {
    const trace::Exchange& before = recording.exchange(earlier);
    if (before.protocol() != protocol) continue;
    const Message turn = trace::read_answer(protocol, before, before.delivered.value_or(before.answer)).message;
    if (turn.calls.empty()) continue;
    std::vector<std::string> texts;
    for (const HistoryEntry& entry :
         std::span(request.history)
             .subspan(std::min(read_request(protocol, before.request).history.size(), request.history.size()))) {
      for (const ToolResult& result : entry->results) texts.push_back(result.text);
      if (entry->role == Role::user && entry->results.empty()) texts.push_back(entry->text);
    }
    texts.resize(turn.calls.size(), "(The result was not recorded.)");
    Message results{.role = Role::tool};
    for (std::size_t index = 0; index < texts.size(); ++index)
      results.results.push_back({turn.calls[index].id, texts[index]});
    const std::string_view key = protocol::wire_of(protocol).history_key;
    const json::Document old(before.request);
    const json::Document now(failed.request);
    if (!old[key].is_array() || !now.root().is_object()) break;
    // Such a request leaves its tools to the stored answer too.
    const json::Document& settings = request.continues_on_server ? old : now;
    json::Splice history(old[key].raw());
    history.append(old[key], protocol::write_items(protocol, turn) + "," + protocol::write_items(protocol, results));
    json::Splice splice(settings.root().raw());
    splice.remove(settings.root(), settings["thread"]);
    splice.set(settings.root(), key, history.apply());
    return splice.apply();
  }
  return failed.request;
}

Variation usual_change(const diagnosis::Finding& finding, const Request& request, std::string_view server) {
  if (finding.code == Code::tool_choice_refused) return {.tool_choice = "auto"};
  if (finding.code == Code::output_cut && request.max_tokens) return {.max_tokens = *request.max_tokens * 4};
  if (finding.code == Code::invoke_in_reasoning) return {.thinking = false};
  if (finding.boundaries.back() == diagnosis::Boundary::parser ||
      (finding.boundary() == diagnosis::Boundary::runtime && request.stream))
    return {.stream = !request.stream};
  if (finding.boundary() != diagnosis::Boundary::model || request.forces_call()) return {};
  return {.thinking = servers::is_engine(server) ? std::nullopt : std::optional(false), .tool_choice = "required"};
}

/// Where a request leaves thinking to the server, it was on: that is what reasoning comes from.
std::string with_own_switch(const Pair& pair, const std::string& body) {
  return vary(body, pair.protocol, {.thinking = read_request(pair.protocol, body).thinking.value_or(true)},
              pair.server);
}

/// Gives the difference, in words.
std::string derive(const Recording& recording, std::int64_t number, const Variation& asked, Pair& pair) {
  const trace::Exchange& failed = recording.exchange(number);
  const diagnosis::Finding& finding = *recording.finding_at(number);
  const Protocol protocol = pair.protocol = failed.protocol().value();
  const repair::ServerHabits habits{habits_of({pair.server}).field};
  const bool is_own_dialect = pair.server == recording.environment(number).member("server");
  pair.failing = is_own_dialect ? failed.request : recording.mended(number, habits, false);
  if (asked.described().empty()) {
    if (is_about_reasoning(finding.code) || finding.mended_by == diagnosis::kFix) {
      pair.passing = recording.mended(number, habits);
      if (pair.passing == pair.failing) pair.failing = failed.request;
      if (is_about_reasoning(finding.code)) return "the reasoning goes back as it was returned, in the server's field";
      if (pair.passing != pair.failing) return "the request is mended as --fix would";
    }
    if (finding.code == Code::tool_name_refused) {
      pair.passing = with_plain_names(protocol, pair.failing);
      return "the tools' names have only letters, digits, _ and -";
    }
    if (finding.boundaries.back() == diagnosis::Boundary::history) {
      pair.failing = failed.request;
      pair.passing = with_turn_as_returned(recording, number);
      return "the last turn goes back as it was returned, with a result for each call";
    }
  }
  const Variation change =
      asked.described().empty() ? usual_change(finding, read_request(protocol, failed.request), pair.server) : asked;
  pair.passing = vary(pair.failing, protocol, change, pair.server);
  return fmt::format("{}", fmt::join(change.described(), ", "));
}

}  // namespace

repair::ServerHabits habits_of(const servers::Identity& identity) {
  const servers::Profile* const profile = servers::find_profile(identity.server);
  return {servers::field_read_by(identity), profile != nullptr && profile->demands_reasoning};
}

Code reproducible_cause(const Recording& recording, std::int64_t number) {
  const diagnosis::Finding* const finding = recording.finding_at(number);
  if (finding == nullptr)
    throw Error(fmt::format("exchange {} has no finding, so there is nothing to reproduce", number));
  if (is_about_reasoning(finding->code)) return finding->code;
  const Trial alone = Trial::of(recording.exchange(number), recording.environment(number));
  if (alone.has(finding->code)) return finding->code;
  if (alone.verdict.cause() != nullptr) return alone.verdict.cause()->code;
  throw Error(
      fmt::format("the server did not object to exchange {}: {} is the client's doing, so no request can reproduce it",
                  number, describe(finding->code).code));
}

Frozen freeze(const Recording& recording, std::int64_t number, std::vector<Pair> targets, const Variation& change) {
  Frozen frozen{reproducible_cause(recording, number), recording.finding_at(number)->summary, "", std::move(targets)};
  const Trial seen = Trial::of(recording.exchange(number), recording.environment(number));
  for (Pair& pair : frozen.pairs) {
    frozen.difference = derive(recording, number, change, pair);
    const bool is_recorded_server = pair.server == recording.environment(number).member("server");
    if (pair.failing == pair.passing) {
      throw Error(is_about_reasoning(frozen.cause) && change.described().empty()
                      ? "no passing request can be made: the reasoning is already as this server reads it, or the "
                        "trace does not have what was lost"
                      : "no passing request follows from this finding. Say what should differ, with --stream, "
                        "--tool-choice, --thinking or --max-tokens");
    }
    for (std::string* body : {&pair.failing, &pair.passing}) {
      if (is_about_reasoning(frozen.cause)) *body = with_invented_ids(*body);
      if (!is_recorded_server && !pair.server.empty()) *body = with_own_switch(pair, *body);
    }
    if (!is_recorded_server && !same_base_url(pair.base_url, base_url_of(seen.exchange))) continue;
    pair.status = seen.exchange.status;
    pair.error = seen.answer.error.value_or("");
  }
  return frozen;
}

bool has_placeholders(Protocol protocol, const std::string& body) {
  static const LazyRE2 kOurs = {R"(redacted-[a-z0-9]{10}\b)"};
  static const LazyRE2 kOthers = {R"((?i)\W*(redacted|removed|omitted)(\W+\w+){0,3}\W*|\W*\w+\W+redacted\W*|\*{3,})"};
  return RE2::PartialMatch(body, *kOurs) ||
         std::ranges::any_of(read_request(protocol, body).history, [](const HistoryEntry& entry) {
           return RE2::FullMatch(entry->reasoning.text, *kOthers) ||
                  (entry->role == Role::user && RE2::FullMatch(entry->text, *kOthers));
         });
}

}  // namespace tooltrace::experiment
