// Mends an answer on its way to the client. A whole answer is handled as a stream of one event, so the two cannot
// differ. An event that needs nothing passes byte for byte.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_set>
#include <vector>

#include "protocol/answer_reader.hpp"
#include "protocol/answer_stage.hpp"
#include "protocol/editor.hpp"
#include "repair/leak_watch.hpp"
#include "trace/line.hpp"

namespace tooltrace::repair {

struct Mending {
  /// Repairs that lose nothing.
  bool fix = false;
  /// Makes calls of leaked markup.
  bool recover_calls = false;
};

class AnswerRepairer final : public protocol::AnswerStage {
 public:
  AnswerRepairer(const Request& request, Mending mending, bool streamed);

  void advance(std::string_view input_so_far, Moment now) override;
  void finish(std::string_view input) override;

  /// It holds nothing back.
  [[nodiscard]] bool can_restart() const {
    return queue_.empty() && ending_.empty() && reader_.has_read(input_.size());
  }
  /// From here on, its input and its output start with what comes next.
  void restart() {
    reader_.restart();
    out().clear();
  }
  [[nodiscard]] const std::vector<trace::Repair>& repairs() const { return repairs_; }

 private:
  using Offsets = std::array<std::size_t, 2>;

  struct Event {
    Span span;
    std::string name;
    std::string data;
    /// Where its text starts and ends in each channel.
    Offsets begin{};
    Offsets end{};
    bool is_delta = false;
  };

  void read_events(bool is_final);
  bool pass_quickly(const protocol::StreamReader::Step& step);
  void take(Event event, const Answer& answer);
  /// Sends the event on, or moves it to the queue. `body` and `layout` point into it.
  void pass_on(Event& event, json::Value body, const protocol::Layout& layout, const Answer& answer);
  /// Sets `recovery_` if the text so far holds calls that the request allows.
  void find_recovery(const Answer& answer, json::Value body);
  /// Decides on the recovery, now that nothing more can come.
  void release_ending();
  void conclude(const Event& event, json::Value body, const protocol::Layout& layout, const Answer& answer);
  void release();
  void send_queued(const Event& event, const Offsets& limit, bool even_if_empty);
  /// Leaves in the event's strings only what is unsent, before `limit` and not markup. Gives whether any text is left.
  bool cut_texts(const Event& event, const protocol::Layout& layout, const Offsets& limit, json::Splice& splice);
  void clean_call_deltas(json::Value body, json::Splice& splice);
  /// Nothing hints that the turn was cut.
  [[nodiscard]] bool is_whole_turn(const Answer& answer, json::Value body) const;
  [[nodiscard]] bool deserves_calls_as_finish(const Answer& answer, json::Value body) const;
  void send(const Event& event, json::Value body, json::Splice& splice);
  void send_added(std::string_view events);
  [[nodiscard]] Offsets sizes();

  Protocol protocol_;
  const protocol::Editor& editor_;
  std::shared_ptr<const Toolset> tools_;
  std::vector<const Tool*> only_tools_;
  std::optional<std::int64_t> max_tokens_;
  bool fix_;
  bool streamed_;
  protocol::StreamReader reader_;
  LeakWatch watch_;
  /// Set only if calls may be recovered.
  std::optional<dsml::RequestEchoes> echoes_;

  std::string_view input_;
  /// Events that hold what could be markup, and all that came after them.
  std::deque<Event> queue_;
  /// The event with the finish reason and all after it, while an error or a cut could still stop a recovery.
  std::vector<Event> ending_;
  Offsets sent_{};
  std::optional<Recovery> recovery_;
  /// The channel of the last event, if it was a plain delta and went out as it came.
  std::optional<protocol::Channel> last_plain_;
  std::size_t next_index_ = 0;
  std::optional<std::int64_t> next_sequence_number_;
  std::unordered_set<std::int64_t> opened_calls_;
  bool ends_in_calls_ = false;
  /// Whether an event has gone out in this step, and when one last did.
  bool has_sent_ = false;
  Moment last_output_;
  std::vector<trace::Repair> repairs_;
};

/// Whether `--recover-calls` makes calls of this body. It runs the repair, so advice that rests on it cannot be wrong.
bool would_recover(const Request& request, std::string_view body, bool streamed);

}  // namespace tooltrace::repair
