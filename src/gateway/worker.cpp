#include "gateway/worker.hpp"

#include <algorithm>
#include <utility>

#include "gateway/forwarding.hpp"
#include "support/crypto.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::size_t kReaderBudget = std::size_t{16} << 20U;
constexpr std::chrono::milliseconds kTokenizerPatience{1500};
constexpr std::size_t kCallerBudget = std::size_t{256} << 10U;

}  // namespace

Worker::Worker(const Shared& shared, net::Loop& loop)
    : shared_(shared),
      loop_(loop),
      client_(loop, {.ca_file = shared.options.ca_file,
                     .bypass_proxy = net::is_loopback(shared.upstream.host()),
                     .idle_timeout = shared.options.server.idle_timeout}),
      reader_(kReaderBudget, shared.seed),
      callers_(kCallerBudget),
      repairer_(shared.seed) {
  if (!shared.options.mending.fix) return;
  memory_.emplace(shared.options.store);
  if (shared.options.store.is_postgresql()) recalling_.emplace();
}

capture::Inquiry::Means Worker::means_with(const Headers& headers) {
  Headers credentials;
  std::ranges::copy_if(headers, std::back_inserter(credentials),
                       [](const Header& field) { return trace::is_credential_name(field.name); });
  // The information routes take only this form, whichever the client used.
  if (const std::string_view key = credential_in(headers); !key.empty() && header(headers, "authorization").empty()) {
    credentials.push_back({"authorization", "Bearer " + std::string(key)});
  }
  return {loop_, client_, std::bind_front(&Upstream::url_for, &shared_.upstream), std::move(credentials)};
}

void Worker::after_introduction(const Headers& headers, std::function<void()> next) {
  if (!shared_.acquaintance.wants_introduction()) {
    next();
    return;
  }
  awaiting_introduction_.push_back(std::move(next));
  if (awaiting_introduction_.size() > 1) return;
  const capture::Inquiry::Means means = means_with(headers);
  identification_.emplace(means, shared_.acquaintance.identity(),
                          std::bind_front(&Worker::end_introduction, this, means));
}

void Worker::end_introduction(const capture::Inquiry::Means& means, const std::optional<servers::Identity>& told) {
  // Only vLLM can be told not to add a BOS. Whether the others do depends on the model, so their tokenizer is asked.
  const serving::Engine engine{told ? told->server : ""};
  std::vector<capture::Question> questions;
  if (shared_.options.native != nullptr && (engine.server == "llama.cpp" || engine.server == "sglang")) {
    for (const bool add_special : {false, true})
      questions.push_back({"/tokenize", serving::tokenize_request(engine, "", "a", add_special)});
  }
  inquire(means, std::move(questions), kTokenizerPatience, [this, told](const std::vector<net::Incoming>& answers) {
    const auto tokens = [&](std::size_t index) {
      const json::Document document(answers[index].body);
      return document["tokens"].size();
    };
    const bool has_told = !answers.empty() && tokens(0) > 0 && tokens(1) > 0;
    shared_.acquaintance.introduce(told, has_told ? tokens(1) > tokens(0) : told && told->server == "llama.cpp");
    for (const std::function<void()>& waiting : std::exchange(awaiting_introduction_, {})) waiting();
  });
}

void Worker::inquire(const capture::Inquiry::Means& means, std::vector<capture::Question> questions,
                     std::chrono::milliseconds patience, capture::Inquiry::Done done) {
  const auto place = inquiries_.emplace(inquiries_.end());
  place->emplace(means, std::move(questions), patience,
                 [this, place, done = std::move(done)](std::vector<net::Incoming> answers) {
                   inquiries_.erase(place);
                   done(std::move(answers));
                 });
}

Worker::KnownTurns Worker::look_up(std::string_view caller, const Request& request) {
  try {
    return memory_->recall(caller, request, shared_.recorder.is_behind());
  } catch (const Error& failure) {
    shared_.log.say(std::string("no reasoning can be restored, because of ") + failure.what());
    return KnownTurns(request.history.size());
  }
}

void Worker::recall(const Record& record, std::function<void(const KnownTurns&)> next) {
  if (!memory_ || !record.reading) {
    next({});
  } else if (!recalling_) {
    next(look_up(record.exchange.caller, record.reading->request));
  } else {
    recalling_->post(
        [this, caller = record.exchange.caller, request = record.reading->request, next = std::move(next)]() mutable {
          loop_.post([known = look_up(caller, request), next = std::exchange(next, nullptr)] { next(known); });
        });
  }
}

void Worker::mend(Record& record, const KnownTurns& known) {
  if (!memory_ || !record.reading) return;
  trace::Exchange& exchange = record.exchange;
  const Request& request = record.reading->request;
  repair::RepairedRequest repaired =
      repairer_.repair(exchange.request, record.cut, request, known,
                       shared_.options.native != nullptr ? repair::ServerHabits{} : shared_.acquaintance.habits());
  exchange.forwarded_request = std::move(repaired.body);
  exchange.repairs = std::move(repaired.repairs);
  record.forwarded_pieces = std::move(repaired.pieces);
}

const std::string& Worker::caller(std::string_view credential) {
  const std::string key(credential);
  if (const std::string* known = callers_.find(key)) return *known;
  return callers_.put(key, keyed_hash(shared_.secret, key + '\n' + shared_.options.api_key.value_or("")), key.size());
}

}  // namespace tooltrace::gateway
