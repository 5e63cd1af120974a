#include "capture/identification.hpp"

#include <utility>

#include "servers/fingerprint.hpp"

namespace tooltrace::capture {
namespace {

/// The first request waits for this.
constexpr std::chrono::milliseconds kPatience{1500};

}  // namespace

Identification::Identification(Inquiry::Means means, servers::Identity known, Done done)
    : means_(std::move(means)), identity_(std::move(known)), done_(std::move(done)) {
  if (!identity_.server.empty()) {
    ask_for_version();
    return;
  }
  inquiry_.emplace(means_, std::vector<Question>{{"/v1/models"}}, kPatience,
                   [this](const std::vector<net::Incoming>& answers) {
                     const net::Incoming& models = answers[0];
                     if (models.state == net::Incoming::State::failed || models.status == 401 || models.status == 503) {
                       std::exchange(done_, nullptr)(std::nullopt);
                       return;
                     }
                     identity_ = servers::identify_by_models(models.headers, models.body);
                     ask_for_version();
                   });
}

void Identification::ask_for_version() {
  std::vector<const servers::Profile*> candidates;
  std::vector<Question> questions;
  for (const servers::Profile& profile : servers::profiles()) {
    if (profile.version_route.empty() || (!identity_.server.empty() && identity_.server != profile.name)) continue;
    candidates.push_back(&profile);
    questions.push_back({std::string(profile.version_route)});
  }
  if (identity_.server.empty()) {
    candidates.push_back(servers::find_profile("sglang"));
    questions.push_back({std::string(servers::kSglangRouterRoute)});
  }
  inquiry_.emplace(means_, std::move(questions), kPatience,
                   [this, candidates](const std::vector<net::Incoming>& answers) {
                     for (std::size_t index = 0; index < answers.size() && identity_.version.empty(); ++index) {
                       servers::Identity told = servers::identify_by_version(*candidates[index], answers[index].body);
                       if (succeeded(answers[index]) && !told.server.empty()) identity_ = std::move(told);
                     }
                     std::exchange(done_, nullptr)(identity_);
                   });
}

}  // namespace tooltrace::capture
