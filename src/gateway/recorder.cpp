#include "gateway/recorder.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tooltrace::gateway {
namespace {

constexpr int kLockWaitMilliseconds = 2000;
constexpr int kLockRetryMilliseconds = 50;
constexpr std::size_t kMostBytesHeldBack = std::size_t{256} << 20U;
constexpr std::chrono::seconds kQuietTime{1};

/// Wakes each loop once, however many of its answers were waiting.
void release(std::vector<Recorder::Job>& jobs, bool committed) {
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

}  // namespace

Recorder::Recorder(store::Store& store, Log& log)
    : store_(store),
      log_(log),
      journal_(store, [this](const diagnosis::Finding& finding) { findings_.push_back(describe(finding)); }),
      thread_([this] { run(); }) {}

void Recorder::submit(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(job));
  }
  wake_.notify_one();
}

void Recorder::submit(std::shared_ptr<Record> record, net::Loop& loop, std::function<void(bool)> done) {
  const std::size_t bytes = record->exchange.request.size() + record->exchange.answer.size() + sizeof(Record);
  auto write = [this, record = std::move(record)](Journal& journal) {
    const std::string line = describe(*record);
    const Receipt receipt = journal.add(*record);

    log_.add(receipt.conversation ? fmt::format("conversation {}: {}", *receipt.conversation, line) : line);
  };
  submit({std::move(write), bytes, &loop, std::move(done)});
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
  store_.database().wait_for_locks(kLockWaitMilliseconds);
  std::vector<Job> jobs;
  while (gather(jobs)) {
    try {
      write(jobs);
    } catch (const std::exception& failure) {
      journal_.writer().roll_back();
      give_up(jobs, failure.what());
    }
  }
}

void Recorder::write(std::vector<Job>& jobs) {
  try {
    journal_.writer().begin();
  } catch (const store::Busy&) {
    const auto add_bytes = [](std::size_t sum, const Job& job) { return sum + job.bytes; };
    if (is_stopping_ || std::accumulate(jobs.begin(), jobs.end(), std::size_t{0}, add_bytes) > kMostBytesHeldBack)
      throw;
    if (!is_behind_.exchange(true))
      log_.say("the store is locked by another process; exchanges wait in memory until it is free");
    store_.database().wait_for_locks(kLockRetryMilliseconds);
    release(jobs, false);
    return;
  }
  if (is_behind_) store_.database().wait_for_locks(kLockWaitMilliseconds);
  for (const Job& job : jobs) {
    job.write(journal_);
    log_findings();
  }
  journal_.writer().commit();
  is_tidy_ = false;
  is_behind_ = false;
  recorded_ += jobs.size();
  log_.flush();
  release(jobs, true);
  jobs.clear();
}

void Recorder::log_findings() {
  for (const std::string& finding : findings_) log_.add(finding);
  findings_.clear();
}

void Recorder::give_up(std::vector<Job>& jobs, std::string_view cause) {
  unrecorded_ += jobs.size();
  is_behind_ = true;
  log_.say(fmt::format("NOT RECORDED: the last {} of traffic, because {}", counted(jobs.size(), "line"), cause));
  release(jobs, false);
  jobs.clear();
}

/// Afterwards the store's own file has everything, and can be copied alone.
void Recorder::tidy() {
  is_tidy_ = true;
  store_.database().wait_for_locks(0);
  try {
    journal_.writer().tidy();
  } catch (const Error&) {
    journal_.writer().roll_back();  // Nothing is lost, and the next quiet moment tries again.
  }
  store_.database().wait_for_locks(kLockWaitMilliseconds);
}

}  // namespace tooltrace::gateway
