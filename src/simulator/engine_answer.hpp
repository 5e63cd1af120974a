// Turns a plain answer, or each event of one, into what vLLM or SGLang would send.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json/splice.hpp"
#include "json/write.hpp"
#include "simulator/sample.hpp"

namespace tooltrace::simulator {

class EngineAnswer {
 public:
  EngineAnswer(const Order& order, const Sample& sample)
      : order_(order), sample_(sample), is_vllm_(order.persona == Persona::vllm) {}

  /// A piece of the completion has been generated.
  void add_raw(std::string_view raw) {
    unreported_ += raw;
    generated_bytes_ += raw.size();
  }
  /// Empty if the server sends no such event.
  std::string convert(std::string_view data);
  /// vLLM reports the tokens that its parser holds back in chunks of their own. Empty if none is due.
  std::string held_back_chunk();
  /// The chunks that go just before `[DONE]`.
  [[nodiscard]] std::vector<std::string> last_chunks() const;

 private:
  std::string convert_chat(json::Value chunk);
  void convert_chat_message(json::Value message, json::Splice& splice) const;
  void add_chat_tokens(json::Value chunk, json::Splice& splice);
  [[nodiscard]] std::string convert_messages(json::Value body) const;
  [[nodiscard]] std::string convert_responses_event(json::Value event) const;
  [[nodiscard]] std::string convert_response(json::Value response) const;
  [[nodiscard]] std::string convert_item(json::Value item) const;
  [[nodiscard]] json::Object token_extension() const;
  [[nodiscard]] bool is_stream() const { return order_.request.stream; }

  const Order& order_;
  const Sample& sample_;
  bool is_vllm_;
  /// Generated, but in no chunk's `token_ids` yet.
  std::string unreported_;
  std::size_t generated_bytes_ = 0;
  /// The members that every chunk of a Chat stream has. Empty before the first.
  json::Object chunk_head_;
  std::string usage_;
};

/// The JSON of `stop_reason` in vLLM, or of `matched_stop` in SGLang.
std::string stop_cause(Persona persona, const Sample& sample);

}  // namespace tooltrace::simulator
