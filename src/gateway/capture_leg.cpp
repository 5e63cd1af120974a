#include <utility>

#include "capture/follow_up.hpp"
#include "gateway/forwarding.hpp"
#include "gateway/leg.hpp"
#include "gateway/worker.hpp"
#include "servers/raw_completion.hpp"

namespace tooltrace::gateway {
namespace {

using capture::Method;

constexpr std::chrono::seconds kPatience{5};

/// It goes on whatever becomes of the exchange.
void ask_and_record(Worker& worker, const capture::Inquiry::Means& means,
                    const std::shared_ptr<capture::FollowUp>& asking, const std::shared_ptr<Record>& recorded) {
  auto on_answers = [&worker, means, asking, recorded](const std::vector<net::Incoming>& answers) {
    asking->read(answers);
    if (asking->has_questions()) {
      ask_and_record(worker, means, asking, recorded);
      return;
    }
    CaptureState& state = worker.core().capture;
    if (asking->reads_slots()) --state.slot_reads;
    if (const std::optional<Method> method = asking->unsupported()) state.refuse(*method);
    capture::Captured captured = asking->conclude();
    const std::size_t bytes = captured.prompt.value_or("").size();
    worker.core().recorder.submit(
        {[recorded, captured = std::move(captured)](Journal& journal) { journal.add_capture(*recorded, captured); },
         bytes});
    --state.follow_ups;
  };
  worker.inquire(means, asking->take_questions(), kPatience, std::move(on_answers));
}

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
    // Repairs move the request's members.
    std::optional<protocol::Cut> repaired;
    if (const auto& body = record().exchange.forwarded_request; body && method_ != Method::none)
      repaired = worker.reader().cut(record().reading->request.protocol, *body);
    const protocol::Cut& cut = repaired ? *repaired : record().cut;
    addition_ = capture::add_members(method_, Leg::target().body, cut, cut.pieces, worker.core().seed);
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
    const Protocol protocol = record().reading->request.protocol;
    const bool answer_tells =
        protocol == Protocol::chat || method_ == Method::response_messages || method_ == Method::response_logprobs;
    return answer_tells ? &harvest_.emplace(protocol, addition_.keys, is_event_stream(answer.headers)) : nullptr;
  }

  void annotate(trace::Exchange& exchange) override {
    if (method_ == Method::none)
      exchange.raw_unavailable = servers::raw_advice(server_, exchange.protocol().value_or(Protocol::chat), true);
  }

  void follow_up(const std::shared_ptr<Record>& recorded) override {
    if (method_ == Method::none || !recorded->reading) return;
    const trace::Reading& reading = *recorded->reading;
    std::optional<capture::FollowUp> asking;
    if (reading.answer.has_output() || reading.answer.is_complete()) {
      const Method route = server_ == "llama.cpp" ? Method::slots : method_;
      asking.emplace(server_, method_, harvest_ ? std::move(harvest_->crop()) : capture::Crop{}, reading.request,
                     Leg::target().body, reading.answer, !state_.is_refused(route));
    }
    if (!addition_.keys.empty() && recorded.get() == &record()) {
      recorded->exchange.forwarded_request = std::move(addition_.body);
      recorded->forwarded_pieces = std::move(addition_.pieces);
    }
    if (!asking) return;
    ++state_.follow_ups;
    if (asking->reads_slots()) ++state_.slot_reads;
    ask_and_record(worker_, means_, std::make_shared<capture::FollowUp>(std::move(*asking)), recorded);
  }

 private:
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
