// The one thread that writes to the store. It commits all that is waiting together, so the cost of a commit is shared.
// A failure to record is logged and counted, and never fails the traffic.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "gateway/journal.hpp"
#include "gateway/log.hpp"
#include "gateway/metrics.hpp"
#include "net/loop.hpp"
#include "store/store.hpp"

namespace tooltrace::gateway {

class Recorder {
 public:
  struct Job {
    /// Runs inside the transaction.
    std::function<void(Journal&)> write;
    /// Roughly the memory that the job holds.
    std::size_t bytes = 0;
    /// `done` runs on `loop`, with whether the job is committed. It does not wait long for a locked store.
    net::Loop* loop = nullptr;
    std::function<void(bool)> done;
    /// The exchange that it adds, if any.
    std::shared_ptr<Record> record;
    /// Later exchanges depend on it, so it outlives a failure.
    bool is_environment = false;

    [[nodiscard]] bool is_exchange() const { return record != nullptr; }
  };

  /// From here on the store belongs to the recorder's thread.
  Recorder(store::Store& store, Log& log, Metrics& metrics);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { stop(); }

  void submit(Job job);
  void submit_environment(trace::Note note);
  /// Writes an exchange and logs it. From here on, only later jobs may touch the record.
  void submit(std::shared_ptr<Record> record, net::Loop& loop, std::function<void(bool)> done);
  /// Writes what is waiting, and ends the thread.
  void stop();

  /// Whether clients have had answers that are not in the store yet.
  [[nodiscard]] bool is_behind() const { return metrics_.is_store_behind; }
  /// Call it after `stop`.
  [[nodiscard]] std::optional<store::EntryId> source() { return journal_.writer().source(); }

 private:
  void run();
  /// Gives false once there is nothing left to do.
  bool gather(std::vector<Job>& jobs);
  /// Gives false if the jobs have to wait.
  bool begin(std::vector<Job>& jobs);
  void write(std::vector<Job>& jobs);
  void give_up(std::vector<Job>& jobs, std::string_view cause);
  /// Lets answers go without their record, until the next commit.
  void fall_behind();
  /// After a commit. Answers wait for their record again, and the outage ends once all that went ahead are stored.
  void catch_up();

  void tidy();

  store::Store& store_;
  Log& log_;
  Metrics& metrics_;
  diagnosis::Findings findings_;
  Journal journal_;

  /// From a batch that failed, for the next one.
  std::vector<Job> environments_due_;
  /// Of the exchanges that were given up since the last commit.
  std::vector<store::TurnKey> lost_turns_;
  bool is_tidy_ = true;
  /// The exchanges that this outage has lost, and those that it has delayed.
  std::size_t gap_ = 0;
  std::size_t late_ = 0;
  net::Clock::time_point next_complaint_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job> waiting_;
  bool is_store_failing_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tooltrace::gateway
