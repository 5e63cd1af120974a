#include "gateway/recorder.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/text.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::chrono::milliseconds kLockWait{2000};
constexpr std::chrono::milliseconds kRetryPause{50};
constexpr std::size_t kMostBytesHeldBack = std::size_t{256} << 20U;
constexpr std::size_t kMostLostTurns = 200'000;
constexpr std::chrono::seconds kQuietTime{1};
constexpr std::chrono::seconds kComplaintInterval{10};

/// Wakes each loop once, however many of its answers were waiting.
void release(std::span<Recorder::Job> jobs, bool committed) {
  for (auto first = jobs.begin(); first != jobs.end(); ++first) {
    net::Loop* const loop = first->loop;
    if (loop == nullptr) continue;
    std::vector<std::function<void(bool)>> callbacks;
    for (auto job = first; job != jobs.end(); ++job) {
      if (job->loop != loop) continue;
      job->loop = nullptr;
      callbacks.push_back(std::exchange(job->done, nullptr));
    }
    loop->post([callbacks = std::move(callbacks), committed] {
      for (const auto& done : callbacks) done(committed);
    });
  }
}

std::size_t count_exchanges(const std::vector<Recorder::Job>& jobs) {
  return static_cast<std::size_t>(std::ranges::count_if(jobs, &Recorder::Job::is_exchange));
}

bool is_late(const Recorder::Job& job) { return job.is_exchange() && job.loop == nullptr; }

}  // namespace

Recorder::Recorder(store::Store& store, Log& log, Metrics& metrics)
    : store_(store),
      log_(log),
      metrics_(metrics),
      journal_(store, [this](const diagnosis::Finding& finding) { findings_.push_back(finding); }),
      thread_([this] { run(); }) {}

void Recorder::submit(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    // An attempt to reach the store may take seconds, and no answer waits for that twice.
    if (is_store_failing_) release({&job, 1}, false);
    waiting_.push_back(std::move(job));
  }
  wake_.notify_one();
}

void Recorder::submit(std::shared_ptr<Record> record, net::Loop& loop, std::function<void(bool)> done) {
  const std::size_t bytes = (2 * (record->exchange.request.size() + record->exchange.answer.size())) + sizeof(Record);
  auto write = [this, record = record.get()](Journal& journal) {
    std::vector<std::string> calls;
    if (record->reading)
      std::ranges::transform(record->reading->received().message.calls, std::back_inserter(calls), &Call::name);
    log_.add(record->exchange, journal.add(*record), calls);
  };
  submit({std::move(write), bytes, &loop, std::move(done), std::move(record)});
}

void Recorder::submit_environment(trace::Note note) {
  submit({.write = [note = std::move(note)](Journal& journal) { journal.add(note); }, .is_environment = true});
}

void Recorder::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool Recorder::gather(std::vector<Job>& jobs) {
  std::unique_lock lock(mutex_);
  if (!jobs.empty()) wake_.wait_for(lock, kRetryPause, [this] { return is_stopping_.load(); });
  const auto has_work = [&] { return !jobs.empty() || !waiting_.empty() || is_stopping_; };
  if (!is_tidy_ && !wake_.wait_for(lock, kQuietTime, has_work)) {
    lock.unlock();
    tidy();
    lock.lock();
  }
  wake_.wait(lock, has_work);
  std::ranges::move(waiting_, std::back_inserter(jobs));
  waiting_.clear();
  return !jobs.empty();
}

void Recorder::run() {
#ifdef SCHED_BATCH
  // A thread of this class does not push a relaying one aside when it wakes, so the groups that it commits are larger.
  const sched_param priority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
#endif
  store_.database().wait_for_locks(kLockWait);
  std::vector<Job> jobs;
  while (gather(jobs)) {
    jobs.insert(jobs.begin(), environments_due_.begin(), environments_due_.end());
    environments_due_.clear();
    try {
      if (begin(jobs)) write(jobs);
    } catch (const std::exception& failure) {
      journal_.roll_back();
      std::ranges::copy_if(jobs, std::back_inserter(environments_due_), &Job::is_environment);
      give_up(jobs, failure.what());
    }
  }
}

bool Recorder::begin(std::vector<Job>& jobs) {
  try {
    journal_.writer().begin();
    return true;
  } catch (const store::Busy& obstacle) {
    if (is_stopping_) throw;
    store_.database().roll_back();
    if (!is_behind())
      log_.say(fmt::format("exchanges wait in memory until they can be recorded, because of {}", obstacle.what()));
    fall_behind();
    std::size_t bytes = 0;
    auto excess =
        std::ranges::find_if(jobs, [&bytes](const Job& job) { return (bytes += job.bytes) > kMostBytesHeldBack; });
    excess = std::stable_partition(excess, jobs.end(), std::mem_fn(&Job::is_environment));
    std::vector<Job> dropped(std::make_move_iterator(excess), std::make_move_iterator(jobs.end()));
    jobs.erase(excess, jobs.end());
    if (!dropped.empty()) give_up(dropped, obstacle.what());
    release(jobs, false);
    return false;
  }
}

void Recorder::write(std::vector<Job>& jobs) {
  for (const Job& job : jobs) {
    job.write(journal_);
    for (const diagnosis::Finding& finding : findings_) {
      log_.add(finding);
      metrics_.count_finding(finding);
    }
    findings_.clear();
  }
  store::TurnIndex::file_lost(store_, lost_turns_);
  journal_.writer().commit();
  lost_turns_.clear();
  is_tidy_ = false;
  const auto late = static_cast<std::size_t>(std::ranges::count_if(jobs, is_late));
  metrics_.recorded += count_exchanges(jobs);
  metrics_.recorded_late += late;
  late_ += late;
  if (is_behind()) catch_up();
  log_.flush();
  release(jobs, true);
  jobs.clear();
}

void Recorder::fall_behind() {
  metrics_.is_store_behind = true;
  const std::scoped_lock lock(mutex_);
  is_store_failing_ = true;
  release(waiting_, false);
}

void Recorder::catch_up() {
  {
    const std::scoped_lock lock(mutex_);
    is_store_failing_ = false;
    if (std::ranges::any_of(waiting_, is_late)) return;
  }
  metrics_.is_store_behind = false;
  log_.tell(fmt::format("recording has resumed: {} recorded late, and {} not at all",
                        counted(std::exchange(late_, 0), "exchange"), std::exchange(gap_, 0)));
}

void Recorder::give_up(std::vector<Job>& jobs, std::string_view cause) {
  // Their ids will be given again, so a later amendment must find no row.
  for (const Job& job : jobs) {
    if (!job.record) continue;
    job.record->receipt = {};
    const std::optional<store::TurnKey>& key = job.record->packed.key;
    if (key && lost_turns_.size() < kMostLostTurns) lost_turns_.push_back(*key);
  }
  const bool is_new_gap = gap_ == 0;
  gap_ += count_exchanges(jobs);
  metrics_.unrecorded += count_exchanges(jobs);
  fall_behind();
  if (is_new_gap || is_stopping_ || net::Clock::now() >= next_complaint_) {
    next_complaint_ = net::Clock::now() + kComplaintInterval;
    log_.say(fmt::format("NOT RECORDED: {} so far, because of {}", counted(gap_, "exchange"), cause));
  }
  findings_.clear();
  log_.flush();
  release(jobs, false);
  jobs.clear();
}

void Recorder::tidy() {
  is_tidy_ = true;
  store_.database().wait_for_locks(std::chrono::milliseconds(0));
  try {
    journal_.writer().tidy();
  } catch (const Error&) {
    store_.database().roll_back();  // Nothing is lost. It is tried again after the next commit.
  }
  store_.database().wait_for_locks(kLockWait);
}

}  // namespace tooltrace::gateway
