#include <fmt/core.h>

#include <algorithm>

#include "gateway/forwarding.hpp"
#include "gateway/leg.hpp"
#include "gateway/worker.hpp"
#include "json/write.hpp"
#include "protocol/answer_reader.hpp"
#include "serving/completion_request.hpp"
#include "serving/native_answer.hpp"
#include "serving/rendering.hpp"
#include "support/crypto.hpp"

namespace tooltrace::gateway {
namespace {

using State = net::Incoming::State;

class NativeLeg final : public Leg {
 public:
  NativeLeg(Worker& worker, std::shared_ptr<Record> shared_record)
      : Leg(std::move(shared_record)), engine_(worker.core().acquaintance.engine()), counts_only_(!record().reading) {
    const trace::Exchange& exchange = record().exchange;
    const Protocol protocol = exchange.protocol().value_or(Protocol::messages);
    request_ = counts_only_ || exchange.forwarded_request
                   ? worker.reader().read(protocol, std::string(Leg::target().body))
                   : record().reading->request;
    rendering_ = serving::render(request_, {worker.core().options.native});
    // A call that has begun to go out could no longer be recovered.
    rendering_.parsing.holds_blocks |= worker.core().options.mending.recover_calls;
    sampling_ = serving::read_sampling(exchange.request, record().cut);
    if (sampling_.is_plural) rendering_.refusal = "n cannot be carried: one choice is made at a time";
    if (!rendering_.parsing.thinking && !rendering_.refusal) rendering_.force_at_once();
    url_ = worker.core().upstream.url_for(counts_only_ ? "/tokenize" : serving::kCompletionRoute);
    body_ = counts_only_ ? serving::tokenize_request(engine_, request_.model, rendering_.prompt, false)
                         : serving::completion_request(engine_, request_, sampling_, rendering_.prompt);
  }

  std::optional<net::Response> own_answer() override {
    if (!rendering_.refusal) return std::nullopt;
    return error(400, "tooltrace --native: " + *rendering_.refusal);
  }

  Target target() override { return {url_, body_}; }

  /// An answer that is not streamed may yet turn into an error.
  [[nodiscard]] bool withholds(const net::Incoming& answer) const override {
    return counts_only_ || answer.status != 200 || !request_.stream;
  }

  void observe(const net::Incoming& answer) override {
    if (counts_only_ || answer.status != 200) return;
    if (!answer_) {
      const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now().time_since_epoch()).count();
      answer_.emplace(request_.protocol,
                      protocol::Envelope{request_.stream, "tt-" + random_token(24), request_.model, seconds,
                                         rendering_.parsing.thinking}
                          .repeat_from(record().exchange.request, record().cut),
                      rendering_.parsing, rendering_.forced_opening);
    }
    answer_->advance(answer.body, net::Clock::now());
  }

  [[nodiscard]] bool wants_another_try(const net::Incoming& /*answer*/) const override {
    return answer_ && answer_->needs_forcing();
  }

  void prepare_another_try() override {
    const std::string prompt = rendering_.prompt + answer_->force();
    body_ = serving::completion_request(engine_, request_, sampling_, prompt, answer_->tokens());
  }

  protocol::AnswerStage* begin(net::Incoming& answer) override {
    if (rendering_.refusal) return nullptr;
    if (!withholds(answer)) {
      answer.headers = {{"content-type", "text/event-stream"}, {"cache-control", "no-cache"}};
      return &*answer_;
    }
    net::Response whole = whole_answer(answer);
    if (const std::string_view wait = header(answer.headers, "retry-after"); !wait.empty())
      whole.headers.push_back({"retry-after", std::string(wait)});
    answer = {State::complete, whole.status, std::move(whole.headers), std::move(whole.body)};
    return nullptr;
  }

  [[nodiscard]] bool is_over() const override { return answer_ && answer_->was_stopped_early(); }

  void annotate(trace::Exchange& exchange) override {
    if (counts_only_ || rendering_.refusal) return;
    exchange.prompt = rendering_.prompt;
    if (answer_) exchange.raw = rendering_.parsing.prefill + answer_->raw();
    exchange.dropped = sampling_.dropped;
    std::ranges::copy(rendering_.dropped, std::back_inserter(exchange.dropped));
    // A forced opening stands with the call that it opens, so that the markup can be read whole.
    exchange.prompt->resize(exchange.prompt->size() - rendering_.parsing.prefill.size());
  }

 private:
  [[nodiscard]] net::Response error(int status, std::string_view message) const {
    return {.status = status,
            .body = protocol::write_error(request_.protocol, status >= 500 ? "api_error" : "invalid_request_error",
                                          message)};
  }

  net::Response whole_answer(const net::Incoming& answer) {
    const int status = answer.status.value_or(0);
    if (status != 200) {
      const std::string message = protocol::read_whole(Protocol::chat, answer.body, true).error.value_or("");
      return error(status, status == 404 ? fmt::format("tooltrace --native needs the server's {}: {}",
                                                       counts_only_ ? "/tokenize" : serving::kCompletionRoute, message)
                                         : message);
    }
    if (counts_only_) {
      const json::Document counted(answer.body);
      if (!counted["tokens"].is_array()) return error(502, "the server's /tokenize gave no tokens");
      return {.body = json::Object().add("input_tokens", counted["tokens"].size()).take()};
    }
    answer_->finish(answer.body);
    return answer_->failure().empty() ? net::Response{.body = answer_->output()} : error(502, answer_->failure());
  }

  serving::Engine engine_;
  bool counts_only_;
  Request request_;
  serving::Rendering rendering_;
  serving::Sampling sampling_;
  std::string url_;
  std::string body_;
  std::optional<serving::NativeAnswer> answer_;
};

}  // namespace

std::unique_ptr<Leg> make_native_leg(Worker& worker, std::shared_ptr<Record> record) {
  return std::make_unique<NativeLeg>(worker, std::move(record));
}

}  // namespace tooltrace::gateway
