#include <utility>

#include "capture/follow_up.hpp"
#include "gateway/forwarding.hpp"
#include "gateway/leg.hpp"
#include "gateway/worker.hpp"
#include "servers/profile.hpp"

namespace tooltrace::gateway {
namespace {

using capture::Method;

constexpr std::chrono::seconds kPatience{5};

class CaptureLeg final : public Leg {
 public:
  CaptureLeg(Worker& worker, std::shared_ptr<Record> shared_record)
      : Leg(std::move(shared_record)),
        worker_(worker),
        state_(worker.core().capture),
        server_(worker.core().acquaintance.identity().server),
        method_(capture::method_for(server_, record().reading->request)),
        means_(worker.means_with(record().exchange.request_headers)) {
    if (state_.is_refused(method_)) return;
    const std::vector<protocol::Piece>& pieces =
        record().exchange.forwarded_request ? record().forwarded_pieces : record().cut.pieces;
    addition_ = capture::add_members(method_, Leg::target().body, record().cut, pieces, worker.core().seed);
  }

  Target target() override {
    return addition_.keys.empty() ? Leg::target() : Target{record().exchange.url, addition_.body};
  }

  [[nodiscard]] bool withholds(const net::Incoming& answer) const override {
    return !addition_.keys.empty() && answer.status >= 400;
  }

  [[nodiscard]] bool wants_another_try(const net::Incoming& answer) const override {
    return withholds(answer) && answer.state == net::Incoming::State::complete &&
           capture::may_refuse_addition(answer.status.value_or(0), answer.body, addition_.keys);
  }

  void prepare_another_try() override {
    addition_ = {};
    is_second_try_ = true;
  }

  protocol::AnswerStage* begin(net::Incoming& answer) override {
    if (answer.status != 200 || method_ == Method::none) return nullptr;
    // Only now is it sure that the addition was what the server refused.
    if (is_second_try_) state_.refuse(method_);
    return record().reading->request.protocol == Protocol::chat
               ? &harvest_.emplace(addition_.keys, is_event_stream(answer.headers))
               : nullptr;
  }

  void annotate(trace::Exchange& exchange) override {
    if (method_ == Method::none) exchange.raw_unavailable = servers::raw_advice(server_, true);
  }

  void follow_up(const std::shared_ptr<Record>& recorded) override {
    if (method_ == Method::none || !recorded->reading) return;
    const Reading& reading = *recorded->reading;
    std::optional<capture::FollowUp> asking;
    if (reading.answer.has_output() || reading.answer.is_complete()) {
      asking.emplace(server_, harvest_ ? std::move(harvest_->crop()) : capture::Crop{}, reading.request,
                     Leg::target().body, reading.answer,
                     !state_.is_refused(Method::slots) && reading.answer.is_complete());
    }
    if (!addition_.keys.empty() && recorded.get() == &record()) {
      recorded->exchange.forwarded_request = std::move(addition_.body);
      recorded->forwarded_pieces = std::move(addition_.pieces);
    }
    if (asking) start(std::make_shared<capture::FollowUp>(std::move(*asking)), recorded);
  }

 private:
  using Reading = trace::Reading;

  void start(const std::shared_ptr<capture::FollowUp>& asking, const std::shared_ptr<Record>& recorded) {
    CaptureState& state = state_;
    ++state.follow_ups;
    if (asking->reads_slots()) ++state.slot_reads;
    worker_.inquire(
        means_, asking->take_questions(), kPatience,
        [asking, recorded, &state, &recorder = worker_.core().recorder](const std::vector<net::Incoming>& answers) {
          if (asking->reads_slots()) --state.slot_reads;
          capture::Captured captured = asking->conclude(answers);
          if (asking->found_slots_hidden()) state.refuse(Method::slots);
          const std::size_t bytes = captured.prompt.value_or("").size();
          recorder.submit({[recorded, captured = std::move(captured)](Journal& journal) {
                             journal.add_capture(*recorded, captured);
                           },
                           bytes});
          --state.follow_ups;
        });
  }

  Worker& worker_;
  CaptureState& state_;
  std::string server_;
  Method method_;
  capture::Inquiry::Means means_;
  capture::Addition addition_;
  bool is_second_try_ = false;
  std::optional<capture::Harvest> harvest_;
};

}  // namespace

std::unique_ptr<Leg> make_capture_leg(Worker& worker, std::shared_ptr<Record> record) {
  return std::make_unique<CaptureLeg>(worker, std::move(record));
}

}  // namespace tooltrace::gateway
