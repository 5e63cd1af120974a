#include "diagnosis/diagnoser.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "diagnosis/cache.hpp"
#include "diagnosis/harness.hpp"
#include "diagnosis/history.hpp"
#include "diagnosis/known_faults.hpp"
#include "diagnosis/launch_flags.hpp"
#include "diagnosis/partial.hpp"
#include "diagnosis/refusal.hpp"
#include "diagnosis/repairs.hpp"
#include "diagnosis/runtime.hpp"
#include "servers/raw_completion.hpp"
#include "support/text.hpp"

namespace tooltrace::diagnosis {
namespace {

using trace::ClientEvent;
using trace::Note;

constexpr std::size_t kReaderBudget = std::size_t{48} << 20U;

constexpr std::size_t kObjectionBudget = std::size_t{64} << 10U;
constexpr std::size_t kMostOpenRequests = 32;

std::size_t weight_of(const Turn& turn) { return 2 * turn.answer.message.heap_bytes(); }

std::string last_error_line(std::string_view log) {
  const std::vector<std::string_view> lines = split(log, '\n');
  const auto found = std::ranges::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    const std::string text = lower(line);
    return contains(text, "error") || contains(text, "fail") || contains(text, "exception");
  });
  return found == lines.rend() ? std::string() : std::string(*found);
}

}  // namespace

Diagnoser::Diagnoser(Options options)
    : options_(std::move(options)), reader_(kReaderBudget, 0), tool_objections_(kObjectionBudget) {}

void Diagnoser::add(const trace::Line& line) {
  const auto* exchange = std::get_if<trace::Exchange>(&line);
  if (exchange == nullptr) {
    add(std::get<Note>(line));
    return;
  }
  ++exchanges_;
  std::optional<trace::Reading> reading =
      trace::read_bodies(*exchange, reader_.cut(exchange->protocol(), exchange->request), reader_);
  if (reading) add(exchanges_, *exchange, std::move(*reading));
}

trace::ConversationId Diagnoser::add(std::int64_t number, const trace::Exchange& exchange, trace::Reading reading) {
  if (exchange.lacks.request || exchange.lacks.tools)
    reading.request.tools = assumed_tools(exchange, reading.request, reading.answer);
  const Request& request = reading.request;
  trace::Link link = linker_.find(exchange, request);
  if (link.has_replay() && options_.find_conversation)
    look_elsewhere(exchange, request.history[link.replay_begin], link);
  share_environment();
  Turn added{.exchange = number,
             .conversation = link.conversation.value_or(number),
             .retries = link.retries,
             .parent = link.parent,
             .environment = shared_environment_,
             .tools = request.tools,
             .parameters = request.parameters,
             .setting = {request.protocol, request.stream, request.max_tokens},
             .reasonings_sent = count_reasonings(request, request.history.size()),
             .times_made_before = times_made(request, reading.received().message),
             .lacks = exchange.lacks,
             .accepted = exchange.was_accepted(),
             .ignored_stream_flag = request.stream && !reading.answer.streamed,
             .watched = link.parent && turns_[*link.parent].watched};
  added.tracks.resize(reading.received().message.calls.size());
  check_request(added, {exchange, request, reading.answer, environment_}, link);
  if (exchange.lacks.answer) {
    check_partial(added, {exchange, request, reading.answer, environment_}, link);
  } else {
    check_outcome(added, exchange, reading, link);
  }
  if (caveat_.empty()) caveat_ = caveat_for(exchange);
  if (!added.tools->empty() && std::exchange(has_new_environment_, false))
    std::ranges::move(check_launch_flags(environment_, request.model), std::back_inserter(added.findings));
  account_for_repairs(exchange, added.findings);
  if (!exchange.raw && added.accepted && !added.tools->empty()) added.raw_advice = exchange.raw_unavailable;
  linker_.add(exchange, request, reading.received(), link, added.conversation);
  if (!options_.on_finding && exchange.lacks == trace::Lacks{.answer = exchange.lacks.answer})
    compare_with_parent(added, std::move(reading.request), link);
  added.answer = std::move(reading.delivered ? *reading.delivered : reading.answer);
  const trace::ConversationId conversation = added.conversation;
  remember(std::move(added));
  return conversation;
}

/// Earlier turns learn what later lines say, unless another server or version has taken over since.
void Diagnoser::share_environment() {
  const auto differs = [](const std::string& known, const std::string& now) { return !known.empty() && known != now; };
  if (differs(shared_environment_->server, environment_.server) ||
      differs(shared_environment_->server_version, environment_.server_version))
    shared_environment_ = std::make_shared<trace::Environment>();
  *shared_environment_ = environment_;
}

/// Another replica, or an earlier run, may have given the turn.
void Diagnoser::look_elsewhere(const trace::Exchange& exchange, const HistoryEntry& replay, trace::Link& link) {
  const Fingerprint* const given = link.parent ? &turns_[*link.parent].answer.message.fingerprint : nullptr;
  const bool has_same_ids =
      given != nullptr && (given->ids == replay->fingerprint.ids || given->streamed_ids == replay->fingerprint.ids);
  if (link.conversation && (has_same_ids || !replay->has_distinctive_ids())) return;
  const std::optional<trace::ConversationId> found =
      options_.find_conversation(exchange, replay, link.conversation.has_value());
  if (found && found != link.conversation)
    link = {.conversation = found, .replay_begin = link.replay_begin, .replay_end = link.replay_end};
}

Past Diagnoser::past_of(const Scene& scene, const trace::Link& link) {
  const std::vector<HistoryEntry>& history = scene.request.history;
  Past past{link, link.parent && !turns_[*link.parent].lacks.answer ? &turns_[*link.parent] : nullptr,
            link.has_replay() ? history[link.replay_begin].message : nullptr};
  if (link.replay_end - link.replay_begin > 1) {
    auto joined = std::make_shared<Message>(Message{.role = Role::assistant});
    for (std::size_t at = link.replay_begin; at < link.replay_end; ++at) {
      if (history[at]->role == Role::assistant) joined->merge(*history[at]);
    }
    joined->take_fingerprint();
    past.replay = std::move(joined);
  }
  if (const auto& messages = scene.exchange.messages_before_serialization) {
    past.unserialised = trace::read_unserialised(scene.request.protocol, *messages, reader_);
  }
  return past;
}

/// Judges the request as the client sent it.
void Diagnoser::check_request(Turn& added, const Scene& scene, const trace::Link& link) {
  const Past past = past_of(scene, link);
  if (link.parent) {
    Turn& parent = turns_[*link.parent];
    // A side request can pass a turn over before the loop's own request carries it.
    if (!parent.sequel || (!parent.sequel->replays_turn && link.has_replay())) {
      update_calls(parent, [&] { record_sequel(parent, scene, past, added.exchange); });
      if (options_.on_replay && past.replay) options_.on_replay(parent.exchange, *past.replay);
    }
    if (parent.sequel && link.has_replay() && added.accepted) parent.sequel->accepted = true;
  }
  if (link.repeats && turns_[*link.repeats].parameters == added.parameters) {
    Turn& earlier = turns_[*link.repeats];
    update_calls(earlier, [&] { earlier.repeated_in = added.exchange; });
  }
  if (!scene.exchange.status || scene.was_refused() || scene.exchange.lacks.request) return;
  added.findings = check_history(scene, past);
  std::ranges::move(check_request_habits(scene, past, tool_objections_), std::back_inserter(added.findings));
}

void Diagnoser::check_partial(Turn& added, const Scene& scene, const trace::Link& link) {
  const Past past = past_of(scene, link);
  added.findings = check_unanswered(scene, past);
  if (std::ranges::none_of(added.findings, &Finding::is_error))
    std::ranges::move(check_request_habits(scene, past, tool_objections_), std::back_inserter(added.findings));
  if (std::optional<Finding> lost = check_prompt(scene)) added.findings.push_back(std::move(*lost));
  if (!scene.exchange.raw) return;
  CompletionReport report = check_raw_alone(scene);
  std::ranges::move(report.findings, std::back_inserter(added.findings));
  added.wrote_sound_invoke = report.wrote_sound_invoke;
}

void Diagnoser::compare_with_parent(Turn& added, Request request, const trace::Link& link) {
  const auto parent =
      std::ranges::find(open_requests_, link.parent, [](const auto& open) { return std::optional(open.first); });
  if (parent != open_requests_.end()) {
    std::optional<Finding> missed =
        added.accepted || added.lacks.answer ? check_cache(parent->second, request) : std::nullopt;
    if (missed) added.findings.push_back(std::move(*missed));
    if (added.accepted && added.tools->all().size() >= parent->second.tools->all().size()) open_requests_.erase(parent);
  }
  if (open_requests_.size() == kMostOpenRequests) open_requests_.pop_front();
  open_requests_.emplace_back(turns_.end(), std::move(request));
}

/// Judges what the server did with the request that it got.
void Diagnoser::check_outcome(Turn& added, const trace::Exchange& exchange, const trace::Reading& reading,
                              const trace::Link& link) {
  const bool is_refused = Scene{exchange, reading.request, reading.answer, environment_}.was_refused();
  std::optional<Request> forwarded;
  if (exchange.forwarded_request && (is_refused || exchange.prompt))
    forwarded = reader_.read(reading.request.protocol, *exchange.forwarded_request);
  const Scene scene{exchange, forwarded ? *forwarded : reading.request, reading.answer, environment_};
  const int status = exchange.status.value_or(0);
  added.may_be_transient =
      !scene.answer.has_output() && (status < 300 || status == 408 || status == 429 || status >= 500);
  if (is_refused) {
    std::optional<Finding> refusal =
        explain_refusal(scene, past_of(scene, forwarded ? linker_.find(exchange, *forwarded) : link));
    if (refusal) added.findings.push_back(std::move(*refusal));
    return;
  }
  if (std::optional<Finding> lost = check_prompt(scene)) added.findings.push_back(std::move(*lost));
  if (std::optional<Finding> cut = check_delivery(scene)) added.findings.push_back(std::move(*cut));
  if (std::optional<Finding> stalled = check_pace(exchange)) added.findings.push_back(std::move(*stalled));
  if (!scene.answer.is_complete()) return;
  added.may_be_transient = false;
  CompletionReport report = check_completion(scene);
  std::ranges::move(report.findings, std::back_inserter(added.findings));
  std::ranges::move(check_answer_habits(scene), std::back_inserter(added.findings));
  added.wrote_sound_invoke = report.wrote_sound_invoke;
  // Calls beyond those that the server returned were recovered, and only sound ones are.
  report.fitness.resize(added.tracks.size(), Fitness::sound);
  for (std::size_t index = 0; index < added.tracks.size(); ++index) added.tracks[index].fitness = report.fitness[index];
  if (options_.expect_call &&
      (!missing_call_ || (missing_call_->second.code == Code::tools_not_sent && !added.tools->empty()))) {
    missing_call_.emplace(turns_.end(), expected_call_missing(scene));
  }
}

void Diagnoser::remember(Turn added) {
  Turn& kept = turns_.kept.emplace_back(std::move(added));
  bytes_ += weight_of(kept);
  for (Finding& finding : kept.findings) {
    finding.exchange = kept.exchange;
    finding.conversation = kept.conversation;
    if (options_.on_finding) options_.on_finding(finding);
  }
  events_.serve_newest_turn();
  if (options_.on_finding) std::ranges::for_each(follow_calls(kept), options_.on_finding);
  while (turns_.kept.size() > 1 && (turns_.kept.size() > options_.most_turns || bytes_ > options_.most_bytes)) {
    bytes_ -= weight_of(turns_.kept.front());
    turns_.kept.pop_front();
    linker_.forget_oldest();
    ++turns_.first;
  }
}

void Diagnoser::update_calls(Turn& holder, const std::function<void()>& change) const {
  const Findings before = options_.on_finding ? follow_calls(holder) : Findings();
  change();
  if (!options_.on_finding) return;
  for (const Finding& finding : follow_calls(holder)) {
    if (std::ranges::find(before, finding.summary, &Finding::summary) == before.end()) options_.on_finding(finding);
  }
}

std::optional<trace::ConversationId> Diagnoser::add(const Note& note) {
  if (note.kind == Note::Kind::client_event) {
    const std::optional<ClientEvent> event = ClientEvent::from(note);
    const std::optional<EventPlacer::Place> place = event ? events_.find(*event) : std::nullopt;
    if (!event || !place) return std::nullopt;
    update_calls(turns_[place->turn], [&] { events_.attach(*event, *place); });
    return turns_[place->turn].conversation;
  }
  if (note.kind == Note::Kind::environment) {
    environment_.update(note);
    has_new_environment_ = has_new_environment_ || !note.member("launch_flags").empty();
  } else if (note.kind == Note::Kind::server_log) {
    if (std::string line = last_error_line(note.member("text")); !line.empty()) last_server_error_ = std::move(line);
  } else if (note.kind == Note::Kind::end) {
    events_.place_waiting();
    for (auto open = turns_.kept.rbegin(); open != turns_.kept.rend() && !open->agent_stopped; ++open) {
      update_calls(*open, [&] { open->agent_stopped = true; });
    }
  }
  return std::nullopt;
}

/// For launch flags that stand after the last request with tools.
void Diagnoser::check_late_flags() {
  const auto last = std::ranges::find_if(turns_.kept.rbegin(), turns_.kept.rend(),
                                         [](const Turn& turn) { return !turn.tools->empty(); });
  if (!std::exchange(has_new_environment_, false) || last == turns_.kept.rend() ||
      last->environment != shared_environment_)
    return;
  for (Finding& finding : check_launch_flags(environment_)) {
    finding.exchange = last->exchange;
    finding.conversation = last->conversation;
    last->findings.push_back(std::move(finding));
  }
}

Verdict Diagnoser::finish() {
  *shared_environment_ = environment_;
  check_late_flags();
  events_.place_waiting();
  std::unordered_set<trace::ConversationId> watched;
  for (const Turn& each : turns_.kept) {
    if (each.watched) watched.insert(each.conversation);
  }
  for (Turn& each : turns_.kept) each.watched = watched.contains(each.conversation);
  Verdict verdict = conclude(turns_.kept, turns_.first);
  if (missing_call_ && verdict.calls == 0 && verdict.health == Health::healthy) {
    Turn& holder = turns_[missing_call_->first];
    Finding& finding = holder.findings.emplace_back(std::move(missing_call_->second));
    finding.exchange = holder.exchange;
    finding.conversation = holder.conversation;
    verdict = conclude(turns_.kept, turns_.first);
    for (Finding& each : verdict.findings) each.recovered = false;
  }
  complete(verdict);
  return verdict;
}

/// Adds what only the whole trace tells.
void Diagnoser::complete(Verdict& verdict) {
  verdict.environment = environment_;
  for (Finding& finding : verdict.findings) {
    const auto turn = std::ranges::lower_bound(turns_.kept, finding.exchange, {}, &Turn::exchange);
    const trace::Environment& environment = turn == turns_.kept.end() ? environment_ : *turn->environment;
    if (&finding == verdict.cause()) verdict.environment = environment;
    if (turn != turns_.kept.end() && !turn->lacks.request && !turn->lacks.tools)
      finding.replay_flags = replay_flags(finding, turn->setting, environment.server);
    if (finding.boundaries == std::vector{Boundary::model, Boundary::parser}) {
      const Protocol protocol = turn == turns_.kept.end() ? Protocol::chat : turn->setting.protocol;
      finding.own_next += " " + (verdict.raw_advice.empty() ? servers::raw_advice(environment.server, protocol, false)
                                                            : verdict.raw_advice);
    }
    if (finding.boundary() == Boundary::runtime && !last_server_error_.empty() && finding.is_error)
      finding.show("server log", last_server_error_);
    finding.known = match_known_faults(finding, environment);
  }
  verdict.caveat = caveat_;
}

}  // namespace tooltrace::diagnosis
