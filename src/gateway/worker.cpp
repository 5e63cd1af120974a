#include "gateway/worker.hpp"

#include <algorithm>
#include <utility>

#include "gateway/forwarding.hpp"
#include "serving/completion_request.hpp"
#include "support/crypto.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::size_t kReaderBudget = std::size_t{16} << 20U;
constexpr std::chrono::milliseconds kTokenizerPatience{1500};
constexpr std::size_t kCallerBudget = std::size_t{256} << 10U;

}  // namespace

Worker::Worker(Core& core, net::Loop& loop)
    : core_(core),
      loop_(loop),
      client_(loop, {.ca_file = core.options.ca_file,
                     .bypass_proxy = net::is_loopback(core.upstream.host()),
                     .idle_timeout = core.options.server.idle_timeout}),
      reader_(kReaderBudget, core.seed),
      callers_(kCallerBudget) {
  if (core.options.mending.fix) mender_.emplace(core, loop);
}

capture::Inquiry::Means Worker::means_with(const Headers& headers) {
  Headers credentials;
  std::ranges::copy_if(headers, std::back_inserter(credentials),
                       [](const Header& field) { return trace::is_credential_name(field.name); });
  // The information routes take only this form, whichever the client used.
  if (const std::string_view key = credential_in(headers); !key.empty() && header(headers, "authorization").empty()) {
    credentials.push_back({"authorization", "Bearer " + std::string(key)});
  }
  return {loop_, client_, std::bind_front(&Upstream::url_for, &core_.upstream), std::move(credentials)};
}

void Worker::after_introduction(const Headers& headers, std::function<void()> next) {
  if (!core_.acquaintance.wants_introduction()) {
    next();
    return;
  }
  awaiting_introduction_.push_back(std::move(next));
  if (awaiting_introduction_.size() > 1) return;
  const capture::Inquiry::Means means = means_with(headers);
  identification_.emplace(means, core_.acquaintance.identity(),
                          std::bind_front(&Worker::end_introduction, this, means));
}

void Worker::end_introduction(const capture::Inquiry::Means& means, const std::optional<servers::Identity>& told) {
  const serving::Engine engine{told ? told->server : ""};
  std::vector<capture::Question> questions;
  if (core_.options.native && told) questions.push_back({"/v1/models"});
  // Only vLLM can be told not to add a BOS. Whether the others do depends on the model, so their tokenizer is asked.
  if (core_.options.native && (engine.server == "llama.cpp" || engine.server == "sglang")) {
    for (const bool add_special : {false, true}) {
      questions.push_back({servers::tokenizer_route(engine.server, "tokenize"),
                           serving::tokenize_request(engine, "", "a", add_special)});
    }
  }
  inquire(means, std::move(questions), kTokenizerPatience, [this, told](std::vector<net::Incoming> answers) {
    answers.resize(3);
    const auto tokens = [&](std::size_t index) {
      const json::Document document(answers[index].body);
      return document["tokens"].size();
    };
    const bool has_told = tokens(1) > 0 && tokens(2) > 0;
    core_.acquaintance.introduce(told, has_told ? tokens(2) > tokens(1) : told && told->server == "llama.cpp",
                                 servers::read_models(answers[0].body));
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

const std::string& Worker::caller(std::string_view credential) {
  const std::string key(credential);
  if (const std::string* known = callers_.find(key)) return *known;
  return callers_.put(key, keyed_hash(core_.secret, key + '\n' + core_.options.api_key.value_or("")), key.size());
}

}  // namespace tooltrace::gateway
