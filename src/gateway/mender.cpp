#include "gateway/mender.hpp"

#include <utility>

namespace tooltrace::gateway {

Mender::Mender(Core& core, net::Loop& loop)
    : core_(core), loop_(loop), memory_(core.options.store), repairer_(core.seed) {
  if (core.options.store.is_postgresql()) recalling_.emplace();
}

Mender::KnownTurns Mender::look_up(std::string_view caller, const Request& request) {
  try {
    return memory_.recall(caller, request, core_.recorder.is_behind());
  } catch (const Error& failure) {
    core_.log.say(std::string("no reasoning can be restored, because of ") + failure.what());
    return KnownTurns(request.history.size());
  }
}

void Mender::recall(const std::string& caller, const Request& request, std::function<void(const KnownTurns&)> next) {
  if (!recalling_) {
    next(look_up(caller, request));
    return;
  }
  recalling_->post([this, caller, request, next = std::move(next)]() mutable {
    loop_.post([known = look_up(caller, request), next = std::exchange(next, nullptr)] { next(known); });
  });
}

}  // namespace tooltrace::gateway
