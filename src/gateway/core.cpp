#include "gateway/core.hpp"

#include <chrono>
#include <string>
#include <thread>

namespace tooltrace::gateway {

Core::Core(Options given)
    : options(std::move(given)),
      upstream(options.upstream, options.server_name == "deepseek"),
      guard{options.allowed_hosts, options.allowed_origins},
      acquaintance(options.server_name.empty() ? std::string(upstream.known_as()) : options.server_name),
      log(options.log, options.trouble_log, options.logs_json),
      store(options.store, store::Store::IfMissing::create),
      recorder(store, log, metrics) {
  for (const trace::Note& note : options.environment) recorder.submit_environment(note);
}

std::optional<store::EntryId> Core::finish(std::vector<trace::Note> last_notes) {
  // Each has a deadline of its own.
  while (capture.follow_ups > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!last_notes.empty()) {
    recorder.submit({.write = [notes = std::move(last_notes)](Journal& journal) {
      for (const trace::Note& note : notes) journal.add(note);
    }});
  }
  recorder.stop();
  return recorder.source();
}

}  // namespace tooltrace::gateway
