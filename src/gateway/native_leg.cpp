#include <fmt/core.h>

#include <algorithm>

#include "dsml/model_names.hpp"
#include "gateway/forwarding.hpp"
#include "gateway/leg.hpp"
#include "gateway/worker.hpp"
#include "json/write.hpp"
#include "protocol/answer_reader.hpp"
#include "servers/refusal.hpp"
#include "serving/completion_request.hpp"
#include "serving/native_answer.hpp"
#include "serving/output_limit.hpp"
#include "serving/prompt.hpp"
#include "serving/rendering.hpp"
#include "support/crypto.hpp"

namespace tooltrace::gateway {
namespace {

Request request_to_render(Worker& worker, const Record& record) {
  const trace::Exchange& exchange = record.exchange;
  if (record.reading && !exchange.forwarded_request) return record.reading->request;
  return worker.reader().read(exchange.protocol().value_or(Protocol::messages),
                              exchange.forwarded_request ? *exchange.forwarded_request : exchange.request);
}

const dsml::Dialect& dialect_for(const Options& options, const serving::Engine& engine, std::string_view model) {
  if (options.dialect != nullptr) return *options.dialect;
  for (const std::string_view name : {std::string_view(engine.checkpoint), model}) {
    if (const dsml::Dialect* const named = dsml::dialect_of_model(name)) return *named;
  }
  return dsml::dialect_named(dsml::kDefaultDialect);
}

serving::Rendering render_for_native(const Request& request, const dsml::Dialect& dialect) {
  serving::Rendering rendering = serving::render(request, {&dialect});
  rendering.parsing.is_strict = true;
  if (!request.forces_call()) rendering.parsing.echoes.emplace(request);
  // Token ids cannot be continued with the model's own text, which a call that is forced after the reasoning needs.
  if (!rendering.refusal && (!rendering.parsing.thinking || !rendering.token_splits.empty())) rendering.force_at_once();
  return rendering;
}

std::string error_text_of(const net::Incoming& answer) {
  return protocol::read_whole(Protocol::chat, answer.body, true).error.value_or("");
}

class NativeLeg final : public Leg {
 public:
  NativeLeg(Worker& worker, std::shared_ptr<Record> shared_record)
      : Leg(std::move(shared_record)),
        core_(worker.core()),
        counts_only_(!record().reading),
        request_(request_to_render(worker, record())),
        engine_(core_.acquaintance.engine(request_.model)),
        rendering_(render_for_native(request_, dialect_for(core_.options, engine_, request_.model))),
        prompt_(rendering_.prompt, rendering_.token_splits),
        sampling_(serving::read_sampling(record().exchange.request, record().cut)),
        limit_(engine_, request_.max_tokens, rendering_.prompt.size()) {
    if (sampling_.is_plural) rendering_.refusal = "n cannot be carried: one choice is made at a time";
    if (engine_.server == "ollama") {
      rendering_.refusal =
          "Ollama puts its own template around the prompt of /v1/completions. Use it without --native, or use vLLM, "
          "SGLang or llama.cpp";
    }
    if (!rendering_.refusal) write_request();
  }

  std::optional<net::Response> own_answer() override {
    if (!rendering_.refusal) return std::nullopt;
    return error(400, fmt::format("{}{}", servers::kNativeRefusalPrefix, *rendering_.refusal));
  }

  Target target() override { return {url_, body_}; }

  /// An answer that is not streamed may yet turn into an error.
  [[nodiscard]] bool withholds(const net::Incoming& answer) const override {
    return is_tokenizing() || answer.status != 200 || !request_.stream;
  }

  void observe(const net::Incoming& answer) override {
    if (counts_only_ || rendering_.refusal) return;
    if (answer.status == 200 && !is_tokenizing()) {
      read_completion(answer);
    } else if (answer.state != net::Incoming::State::open && !answer_) {
      has_new_request_ = adjust_request(answer);
    }
  }

  [[nodiscard]] bool wants_another_try(const net::Incoming& /*answer*/) const override {
    return has_new_request_ || (answer_ && answer_->needs_forcing());
  }

  void prepare_another_try() override {
    if (std::exchange(has_new_request_, false)) {
      write_request();
      return;
    }
    const std::string prompt = prompt_.to_json(engine_.adds_bos, answer_->force());
    body_ = serving::completion_request(engine_, request_, sampling_, prompt, limit_.tokens(answer_->tokens()));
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
    answer = {net::Incoming::State::complete, whole.status, std::move(whole.headers), std::move(whole.body)};
    return nullptr;
  }

  [[nodiscard]] bool is_over() const override { return answer_ && answer_->was_stopped_early(); }

  void annotate(trace::Exchange& exchange) override {
    if (counts_only_ || rendering_.refusal) return;
    exchange.prompt = rendering_.prompt;
    if (answer_) exchange.raw = rendering_.parsing.prefill + answer_->raw();
    exchange.dropped = sampling_.dropped;
    std::ranges::copy(rendering_.dropped, std::back_inserter(exchange.dropped));
    using Kind = trace::Repair::Kind;
    if (!rendering_.token_splits.empty()) {
      const Kind kind = prompt_.form() == Form::ids ? Kind::tokens_made_plain : Kind::tokens_escaped;
      trace::count_repair(exchange.repairs, kind, rendering_.token_splits.size());
    }
    // A forced opening stands with the call that it opens, so that the markup can be read whole.
    exchange.prompt->resize(exchange.prompt->size() - rendering_.parsing.prefill.size());
    // The server may have been restarted with a larger context.
    if (answer_ && engine_.context && limit_.tokens() != request_.max_tokens && answer_->tokens() >= limit_.tokens())
      core_.acquaintance.ask_again();
  }

 private:
  using Form = serving::Prompt::Form;

  [[nodiscard]] bool is_tokenizing() const {
    return counts_only_ || limit_.needs_count() || prompt_.form() == Form::awaiting_ids;
  }

  std::optional<std::int64_t> take_tokens(const net::Incoming& answer) {
    const json::Document tokenized(answer.status == 200 ? std::string_view(answer.body) : "");
    return prompt_.take_tokens(tokenized["tokens"]);
  }

  [[nodiscard]] std::string route() const {
    return is_tokenizing() ? servers::tokenizer_route(engine_.server, "tokenize")
                           : std::string(serving::kCompletionRoute);
  }

  void write_request() {
    url_ = core_.upstream.url_for(route());
    body_ = is_tokenizing() ? serving::tokenize_request(engine_, request_.model, prompt_.text_to_tokenize(), false)
                            : serving::completion_request(engine_, request_, sampling_,
                                                          prompt_.to_json(engine_.adds_bos), limit_.tokens());
  }

  /// Gives whether the completion is to be asked for with a changed request.
  bool adjust_request(const net::Incoming& answer) {
    if (is_tokenizing()) {
      limit_.set_prompt_tokens(take_tokens(answer));
      return true;
    }
    if (answer.status != 400 && answer.status != 422) return false;
    const std::string message = error_text_of(answer);
    if (servers::refuses_output_limit(message)) {
      if (engine_.context) core_.acquaintance.ask_again();
      return limit_.lower();
    }
    if (prompt_.form() != Form::ids || servers::classify_refusal(400, message) == servers::Refusal::context_limit)
      return false;
    prompt_.escape();
    return true;
  }

  void read_completion(const net::Incoming& answer) {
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

  [[nodiscard]] net::Response error(int status, std::string_view message) const {
    return {.status = status,
            .body = protocol::write_error(request_.protocol, status >= 500 ? "api_error" : "invalid_request_error",
                                          message)};
  }

  net::Response whole_answer(const net::Incoming& answer) {
    const int status = answer.status.value_or(0);
    if (status == 404)
      return error(status, fmt::format("tooltrace --native needs the server's {}: {}", route(), error_text_of(answer)));
    if (status != 200) return error(status, error_text_of(answer));
    if (counts_only_) {
      const std::optional<std::int64_t> count = take_tokens(answer);
      if (!count) return error(502, fmt::format("the server's {} gave no tokens", route()));
      return {.body = json::Object().add("input_tokens", *count).take()};
    }
    answer_->finish(answer.body);
    return answer_->failure().empty() ? net::Response{.body = answer_->output()} : error(502, answer_->failure());
  }

  Core& core_;
  bool counts_only_;
  Request request_;
  serving::Engine engine_;
  serving::Rendering rendering_;
  serving::Prompt prompt_;
  serving::Sampling sampling_;
  serving::OutputLimit limit_;
  bool has_new_request_ = false;
  std::string url_;
  std::string body_;
  std::optional<serving::NativeAnswer> answer_;
};

}  // namespace

std::unique_ptr<Leg> make_native_leg(Worker& worker, std::shared_ptr<Record> record) {
  return std::make_unique<NativeLeg>(worker, std::move(record));
}

}  // namespace tooltrace::gateway
