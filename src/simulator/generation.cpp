#include "simulator/generation.hpp"

#include <fmt/core.h>

#include <utility>

#include "dsml/tokens.hpp"
#include "json/splice.hpp"
#include "protocol/editor.hpp"
#include "protocol/spelling.hpp"
#include "protocol/sse.hpp"
#include "servers/profile.hpp"
#include "serving/rendering.hpp"
#include "simulator/contract.hpp"
#include "simulator/tokens.hpp"
#include "support/crypto.hpp"
#include "support/time.hpp"

namespace tooltrace::simulator {
namespace {

using json::Value;

constexpr std::size_t kTokensAStep = 4;

class Generation {
 public:
  Generation(const Options& options, const Request& request, Value body)
      : options_(options), server_(options.server), request_(request), body_(body) {}

  net::Response run() {
    const servers::Profile& profile = *servers::find_profile(server_);
    Request as_read = request_;
    if (server_ != "deepseek" && body_["thinking"].exists() && request_.protocol == Protocol::chat)
      as_read.thinking.reset();
    // Current vLLM reads both names.
    serving::Rendering rendering =
        serving::render(as_read, {&dsml::dialect_named(dsml::kDefaultDialect), server_ != "sglang",
                                  server_ == "vllm" ? std::nullopt : std::optional(profile.reads)});
    std::optional<std::string> refusal = objection(server_, request_, body_);
    if (options_.fault == Fault::refuses_token_ids && wants_ids()) refusal = "Extra inputs are not permitted";
    if (!refusal) refusal = rendering.refusal;
    if (refusal) return {.status = 400, .body = error_body(server_, 400, *refusal)};
    rendering.force_at_once();
    prompt_ = std::move(rendering.prompt);
    compose(rendering.parsing);
    write(std::move(rendering.parsing), profile.reads);
    return {.headers = {{"content-type", request_.stream ? "text/event-stream" : "application/json"},
                        {"x-tooltrace-simulation", server_}},
            .body = std::move(out_)};
  }

 private:
  [[nodiscard]] bool wants_ids() const {
    return body_["return_token_ids"].is_true() || body_["return_output_ids_in_sglext"].is_true();
  }

  void compose(const serving::Parsing& parsing) {
    completion_ = options_.model.complete(request_, prompt_, *parsing.dialect);
    if (options_.fault == Fault::missing_wrapper)
      replace_all(completion_, dsml::Dialect::opener(parsing.dialect->block) + ">\n", "");
    const std::size_t think_end = completion_.find(dsml::kThinkEnd);
    if (!parsing.prefill.empty()) {
      const std::size_t prefill = completion_.find(parsing.prefill.substr(parsing.prefill.find("\n\n")));
      if (prefill != std::string::npos)
        completion_.erase(0, prefill + parsing.prefill.size() - parsing.prefill.find("\n\n"));
    } else if (!parsing.thinking && think_end != std::string::npos) {
      completion_.erase(0, think_end + dsml::kThinkEnd.size());
    }
    completion_ += dsml::kEos;
    is_cut_ = request_.max_tokens && count_tokens(completion_) > *request_.max_tokens;
    if (is_cut_)
      completion_.resize(static_cast<std::size_t>(std::max<std::int64_t>(0, *request_.max_tokens)) * kTokenBytes);
  }

  void write(serving::Parsing parsing, ReasoningField field) {
    const bool had_no_reasoning = parsing.thinking && completion_.starts_with(dsml::kThinkEnd);
    parsing.make_call_id = [&](std::size_t index) {
      if (server_ == "deepseek")
        return fmt::format("call_{:02}_{}{}", index, had_no_reasoning ? "ET_" : "", random_token(24));
      return (server_ == "vllm" ? "chatcmpl-tool-" : "call_") +
             keyed_hash("", random_token(16)).substr(0, server_ == "vllm" ? 16 : 24);
    };
    std::string written;
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now().time_since_epoch()).count();
    const auto writer = protocol::AnswerWriter::create(
        request_.protocol,
        {request_.stream, "simulated-" + random_token(24), request_.model, seconds, parsing.thinking, field}, written);
    serving::Pipeline pipeline(std::move(parsing), *writer);
    for (std::size_t at = 0; at < completion_.size(); at += kTokensAStep * kTokenBytes) {
      const std::string_view step = std::string_view(completion_).substr(at, kTokensAStep * kTokenBytes);
      pipeline.feed(step);
      unreported_ += step;
      if (request_.stream) dress_events(std::exchange(written, ""));
    }
    pipeline.finish({is_cut_ ? Finish::length : Finish::natural, {count_tokens(prompt_), count_tokens(completion_)}});
    if (request_.stream) {
      dress_events(written);
    } else {
      out_ = dress(written);
    }
  }

  void dress_events(std::string_view events) {
    // vLLM reports the tokens that its parser holds back in chunks of their own.
    if (events.empty() && server_ == "vllm" && wants_ids() && !out_.empty())
      events = "data: {\"choices\":[{\"index\":0,\"delta\":{}}]}\n\n";
    protocol::SseSplitter splitter;
    while (const auto event = splitter.next(events)) {
      if (event->data == "[DONE]" && server_ == "sglang" && wants_ids()) {
        out_ += protocol::sse_event("", json::Object().add("choices", json::Array()).add("sglext", extension()).text());
      }
      out_ += protocol::sse_event(event->name, dress(event->data.value_or("")));
    }
  }

  [[nodiscard]] json::Object extension() const {
    json::Object ids;
    if (body_["return_input_ids_in_sglext"].is_true()) ids.add("input_ids", json::Raw{tokenize(prompt_)});
    return ids.add("output_ids", json::Array().add(json::Raw{tokenize(completion_)}));
  }

  std::string dress(std::string_view data) {
    const json::Document document(data);
    json::Splice splice(data);
    const Value choice = document["choices"].at(0);
    if (options_.fault == Fault::unknown_finish) {
      for (const Value reason : {choice["finish_reason"], document["stop_reason"], document["delta"]["stop_reason"]}) {
        if (finish_from(reason.string()) == Finish::calls) splice.replace(reason, R"("eos_token")");
      }
      const Value response = request_.stream ? document["response"] : document.root();
      if (response["status"].is("completed") && contains(data, "\"call_id\""))
        splice.set(response, "status", R"("eos_token")");
    }
    if (choice.exists()) dress_chat(document.root(), choice, splice);
    return splice.apply();
  }

  void dress_chat(Value chunk, Value choice, json::Splice& splice) {
    if (server_ == "deepseek") {
      splice.set(chunk["usage"], "prompt_cache_hit_tokens", "0");
      // The hosted API fills the unused field with null, which some SDKs then take for the text.
      const Value delta = choice["delta"];
      if (request_.thinking != false && !delta["reasoning_content"].exists())
        splice.set(delta, "reasoning_content", "null");
      return;
    }
    const bool is_vllm = server_ == "vllm";
    if (!choice["stop_reason"].exists()) splice.set(choice, is_vllm ? "stop_reason" : "matched_stop", "null");
    if (body_["return_token_ids"].is_true()) {
      if (out_.empty()) splice.set(is_vllm ? chunk : choice, "prompt_token_ids", tokenize(prompt_));
      splice.set(choice, "token_ids", tokenize(std::exchange(unreported_, "")));
    } else if (!is_vllm && wants_ids() && !request_.stream) {
      splice.set(chunk, "sglext", extension().text());
    }
  }

  const Options& options_;
  const std::string& server_;
  const Request& request_;
  Value body_;
  std::string prompt_;
  std::string completion_;
  bool is_cut_ = false;
  /// Generated, but in no chunk's `token_ids` yet.
  std::string unreported_;
  std::string out_;
};

}  // namespace

net::Response generate(const Options& options, const Request& request, Value body) {
  return Generation(options, request, body).run();
}

}  // namespace tooltrace::simulator
