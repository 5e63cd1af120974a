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
  };

  /// From here on the store belongs to the recorder's thread.
  Recorder(store::Store& store, Log& log);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { stop(); }

  void submit(Job job);
  /// Writes an exchange and logs it. From here on, only later jobs may touch the record.
  void submit(std::shared_ptr<Record> record, net::Loop& loop, std::function<void(bool)> done);
  /// Writes what is waiting, and ends the thread.
  void stop();

  [[nodiscard]] std::size_t recorded() const { return recorded_; }
  [[nodiscard]] std::size_t unrecorded() const { return unrecorded_; }
  /// Whether clients have had answers that are not in the store yet.
  [[nodiscard]] bool is_behind() const { return is_behind_; }
  /// Call it after `stop`.
  [[nodiscard]] std::optional<store::EntryId> source() { return journal_.writer().source(); }

 private:
  void run();
  /// Gives false once there is nothing left to do.
  bool gather(std::vector<Job>& jobs);
  void write(std::vector<Job>& jobs);
  void give_up(std::vector<Job>& jobs, std::string_view cause);
  void log_findings();
  void tidy();

  store::Store& store_;
  Log& log_;
  std::vector<std::string> findings_;
  Journal journal_;
  std::atomic<bool> is_behind_ = false;
  bool is_tidy_ = true;
  std::atomic<std::size_t> recorded_ = 0;
  std::atomic<std::size_t> unrecorded_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job> waiting_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tooltrace::gateway
