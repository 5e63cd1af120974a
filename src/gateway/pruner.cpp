#include "gateway/pruner.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "store/removal.hpp"
#include "support/text.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::chrono::seconds kShortestPause{1};
constexpr std::chrono::seconds kLongestPause{600};
/// A pass may read the whole store, so one that finds nothing is followed by a rest of this many times its length.
constexpr int kRest = 4;

}  // namespace

Pruner::Pruner(store::Location store, Retention retention, Log& log, Metrics& metrics)
    : location_(std::move(store)), retention_(retention), log_(log), metrics_(metrics), thread_([this] { run(); }) {}

Pruner::~Pruner() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

bool Pruner::prune() {
  if (!store_) store_.emplace(location_, store::Store::IfMissing::fail);
  const auto is_cancelled = [this] { return is_stopping_.load(); };
  store::Database& database = store_->database();
  if (location_.is_postgresql()) database.wait_for_locks(kLongestPause);
  database.stop_waiting_when(is_cancelled);
  if (!database.claim_pruning()) return false;
  std::size_t removed = 0;
  if (retention_.age)
    removed += store::prune(*store_, {.before = now() - *retention_.age, .is_cancelled = is_cancelled});
  if (retention_.bytes)
    removed += store::prune(*store_, {.most_bytes = retention_.bytes, .is_cancelled = is_cancelled});
  metrics_.pruned += removed;
  if (removed > 0) log_.tell("pruned " + counted(removed, "conversation"));
  return removed > 0;
}

void Pruner::run() {
  using Clock = std::chrono::steady_clock;
  // With an age alone, nothing needs to go sooner than a hundredth of it.
  const Clock::duration shortest =
      retention_.bytes ? kShortestPause
                       : std::clamp(retention_.age.value_or(kShortestPause) / 100, kShortestPause, kLongestPause);
  std::string last_failure;
  while (!is_stopping_) {
    const Clock::time_point start = Clock::now();
    int rest = kRest;
    try {
      if (prune()) rest = 0;
      last_failure.clear();
    } catch (const std::exception& failure) {
      store_.reset();
      if (std::exchange(last_failure, failure.what()) != failure.what() && !is_stopping_)
        log_.say("nothing can be pruned, because " + last_failure);
    }
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, std::max(shortest, rest * (Clock::now() - start)), [this] { return is_stopping_.load(); });
  }
}

}  // namespace tooltrace::gateway
